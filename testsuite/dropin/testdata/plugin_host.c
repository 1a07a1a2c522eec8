/* Knows nothing of OpenACC, and opens, calls and closes each library that its arguments name. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    void *library = dlopen(argv[i], RTLD_NOW);
    if (!library) return puts(dlerror()), 1;
    ((int (*)(void))dlsym(library, "library_step"))();
    dlclose(library);
  }
}
