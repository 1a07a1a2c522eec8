/* Knows nothing of OpenACC, and opens and closes the library named by its argument twice. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
  for (int round = 0; round < 2; round++) {
    void *library = dlopen(argv[1], RTLD_NOW);
    if (!library) return puts(dlerror()), 1;
    ((int (*)(void))dlsym(library, "library_step"))();
    dlclose(library);
  }
}
