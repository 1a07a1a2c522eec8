package main

import "github.com/proflib/proflib/testsuite/goprograms/testdata/work"

func main() { work.Run() }
