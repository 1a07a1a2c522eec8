// The data routines, most of which raise no event on libgomp. Each line moves a size of its own.
#include <openacc.h>
#include <stdio.h>

static char host[4096];

int main(void) {
  acc_copyin(host, 4096);
  acc_update_device(host, 1024);
  acc_update_self_async(host, 512, 1);
  acc_wait(1);
  void *device = acc_malloc(256);
  acc_memcpy_to_device(device, host, 256);
  acc_memcpy_from_device(host, device, 128);
  acc_free(device);
  acc_copyout(host, 4096);
  puts("ok");
}
