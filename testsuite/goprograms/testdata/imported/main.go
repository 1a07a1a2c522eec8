package main

import (
	_ "github.com/proflib/proflib/testsuite/goprograms/testdata/imported/watch"
	"github.com/proflib/proflib/testsuite/goprograms/testdata/work"
)

func main() { work.Run() }
