// Package gpu tests and measures the NVIDIA back end with whole programs.
//
// Under `go test` the programs run on the fake driver, and what needs a real GPU is skipped. `make gpu-kit` puts
// the same tests in a folder with all that they need; run from there they use the machine's GPU, and never skip.
package gpu
