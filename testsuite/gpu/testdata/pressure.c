// Takes nearly all the device's memory, which needs what the pool is holding; then asks for too much.
#include <openacc.h>

#include "check.h"

int main(void) {
  acc_init(acc_device_nvidia);
  int device = acc_get_device_num(acc_device_nvidia);
  size_t available = acc_get_property(device, acc_device_nvidia, acc_property_free_memory);
  acc_free(acc_malloc(available / 20));
  CHECK(acc_malloc(available - available / 40));
  puts("ok");
  fflush(stdout);
  char *unmappable = (char *)4096;
#pragma acc enter data create(unmappable[0:available])
}
