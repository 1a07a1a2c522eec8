#define _GNU_SOURCE
#include "module.h"

#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "settings.h"

static void read_build_id(const char *notes, size_t size, size_t alignment, struct proflib_module *module) {
  size_t padding = (alignment == 8 ? 8 : 4) - 1;
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
    const ElfW(Nhdr) *note = (const void *)(notes + at);
    size_t name = at + sizeof *note, id = (name + note->n_namesz + padding) & ~padding;
    if (id + note->n_descsz > size) return;
    if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && memcmp(notes + name, "GNU", 4) == 0)
      for (size_t i = 0; i < note->n_descsz && 2 * i + 2 < sizeof module->build_id; i++)
        sprintf(module->build_id + 2 * i, "%02x", (unsigned char)notes[id + i]);
    at = (id + note->n_descsz + padding) & ~padding;
  }
}

/* On entry module->start is the address to look for. */
static int match(struct dl_phdr_info *library, size_t size, void *data) {
  (void)size;
  struct proflib_module *module = data;
  const ElfW(Phdr) *segments = library->dlpi_phdr, *holder = NULL;
  for (int i = 0; i < library->dlpi_phnum; i++)
    if (segments[i].p_type == PT_LOAD && module->start - library->dlpi_addr - segments[i].p_vaddr < segments[i].p_memsz)
      holder = &segments[i];
  if (!holder) return 0;

  module->bias = library->dlpi_addr;
  module->start = module->bias + holder->p_vaddr;
  module->end = module->start + holder->p_memsz;
  module->build_id[0] = '\0';
  for (int i = 0; i < library->dlpi_phnum; i++)
    if (segments[i].p_type == PT_NOTE)
      read_build_id((const char *)(module->bias + segments[i].p_vaddr), segments[i].p_memsz, segments[i].p_align, module);
  snprintf(module->path, sizeof module->path, "%s", *library->dlpi_name ? library->dlpi_name : proflib_program_path());
  return 1;
}

/* The loader keeps a relative name as it was given, and the program may have changed directory since. */
static void ask_kernel_for_path(struct proflib_module *module) {
  FILE *maps = fopen("/proc/self/maps", "re");
  if (!maps) return;
  char *line = NULL;
  size_t capacity = 0;
  for (uint64_t start, end; getline(&line, &capacity, maps) > 0;) {
    const char *path = strchr(line, '/');
    if (path && sscanf(line, "%" SCNx64 "-%" SCNx64, &start, &end) == 2 && start <= module->start && module->start < end)
      snprintf(module->path, sizeof module->path, "%.*s", (int)strcspn(path, "\n"), path);
  }
  free(line);
  fclose(maps);
}

bool proflib_find_module(uintptr_t address, struct proflib_module *module) {
  module->start = address;
  if (!dl_iterate_phdr(match, module)) return false;
  if (module->path[0] != '/') ask_kernel_for_path(module);
  return true;
}
