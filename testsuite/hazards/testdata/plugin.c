int sum(void) {
  int total = 0;
#pragma acc parallel loop reduction(+ : total)
  for (int i = 0; i < 10; i++) total += i;
  return total;
}
