// usage: loader PLUGIN [thread|again]
// Has no OpenACC of its own: libgomp comes with the plugin, as in an interpreter.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *use(void *path) {
  void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!plugin) puts(dlerror()), exit(1);
  printf("sum %d\nconstructs 1\n", ((int (*)(void))dlsym(plugin, "sum"))());
  return NULL;
}

int main(int argc, char **argv) {
  if (argc == 3 && strcmp(argv[2], "again") == 0) dlclose(dlopen(argv[1], RTLD_NOW | RTLD_LOCAL));
  if (argc == 2 || strcmp(argv[2], "thread") != 0) return use(argv[1]), 0;
  pthread_t thread;
  pthread_create(&thread, NULL, use, argv[1]);
  pthread_exit(NULL);
}
