// usage: plugin_host FOLDER LIBRARY...
// Opens each library by a name relative to FOLDER, leaves FOLDER, runs the library, and closes it.
#include <dlfcn.h>
#include <openacc.h>
#include <unistd.h>

int main(int argc, char **argv) {
  acc_get_num_devices(acc_device_host);
  for (int i = 2; i < argc; i++) {
    void *library = chdir(argv[1]) == 0 ? dlopen(argv[i], RTLD_NOW) : 0;
    if (!library || chdir("/") != 0) return 1;
    ((void (*)(void))dlsym(library, "run"))();
    dlclose(library);
  }
}
