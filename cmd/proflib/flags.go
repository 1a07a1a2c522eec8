package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// timeFlag is a length of time, as in 1.5s or 2m. A bare number is seconds.
type timeFlag time.Duration

func (f *timeFlag) Set(text string) error {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	length, err := time.ParseDuration(strings.Replace(text, "min", "m", 1))
	if err != nil || length < 0 {
		return errors.New("give a time such as 500ms, 30s or 2m")
	}
	*f = timeFlag(length)
	return nil
}

func (f *timeFlag) String() string {
	if *f == 0 {
		return ""
	}
	return time.Duration(*f).String()
}

func (*timeFlag) Type() string { return "TIME" }

// choiceFlag is one of a few words, in any letter case.
type choiceFlag struct {
	value   string
	choices []string
}

func (f *choiceFlag) Set(text string) error {
	text = strings.ToLower(strings.TrimSpace(text))
	if !slices.Contains(f.choices, text) {
		return fmt.Errorf("choose from %s", strings.Join(f.choices, ", "))
	}
	f.value = text
	return nil
}

func (f *choiceFlag) String() string { return f.value }
func (f *choiceFlag) Type() string   { return strings.Join(f.choices, "|") }
