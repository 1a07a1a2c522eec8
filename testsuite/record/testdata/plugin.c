// Built twice. The two builds have the same code at the same addresses, on different lines.
void run(void) {
#ifndef SECOND
#pragma acc parallel // line: first
  {}
#else
#pragma acc parallel // line: second
  {}
#endif
  __asm__ volatile("");
}
