/* Builds with another STEP and LINE have the same code at the same offsets. */
#ifndef LINE
#define LINE 1
#define NAME "STEP"
#endif
#line LINE
void STEP(void) {
#pragma acc parallel
  ;
}

void library_step(void) __attribute__((alias(NAME)));
