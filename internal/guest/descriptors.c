/* Programs close descriptors that they do not own, usually in a loop up to 1024 or to their soft limit. Ours go
 * above that limit where the hard one allows it, and else as high as is cheap. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "inner.h"

enum { HIGHEST_FLOOR = 4096, ROOM = 64 };

static struct rlimit limit_before_go;

void proflib_guest_save_file_limit(void) { getrlimit(RLIMIT_NOFILE, &limit_before_go); }

void proflib_guest_restore_file_limit(void) {
  if (proflib_guest_is_library) setrlimit(RLIMIT_NOFILE, &limit_before_go);
}

static pthread_mutex_t limit_lock = PTHREAD_MUTEX_INITIALIZER;
static struct rlimit program_limit;

/* Returns the lowest descriptor that counts as out of the way. */
static int lift_limit(void) {
  pthread_mutex_lock(&limit_lock);
  getrlimit(RLIMIT_NOFILE, &program_limit);
  rlim_t soft = program_limit.rlim_cur, hard = program_limit.rlim_max;
  rlim_t floor = soft < HIGHEST_FLOOR ? soft : HIGHEST_FLOOR;
  if (floor + ROOM > hard) floor = hard > 2 * ROOM ? hard - ROOM : 0;
  if (floor + ROOM > soft) setrlimit(RLIMIT_NOFILE, &(struct rlimit){floor + ROOM, hard});
  return floor;
}

static void lower_limit(void) {
  setrlimit(RLIMIT_NOFILE, &program_limit);
  pthread_mutex_unlock(&limit_lock);
}

int proflib_guest_copy_descriptor(int descriptor) {
  if (!proflib_guest_is_library) return -1;
  int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, lift_limit());
  lower_limit();
  return copy;
}

struct proflib_filler {
  int count, descriptors[HIGHEST_FLOOR + 1];
};

struct proflib_filler *proflib_guest_fill_descriptors(void) {
  /* Another thread of the program would be handed a number too high for select. */
  if (!proflib_guest_is_library || proflib_guest_program_threads() > 1) return NULL;
  struct proflib_filler *filler = calloc(1, sizeof *filler);
  if (!filler) return NULL;
  int floor = lift_limit(), first = open("/", O_PATH | O_CLOEXEC);
  /* With threads about, each growth of the kernel's table waits some milliseconds: grow it in one step. */
  close(fcntl(first, F_DUPFD_CLOEXEC, floor));
  int next = first;
  for (; next >= 0 && next < floor; next = fcntl(first, F_DUPFD_CLOEXEC, next))
    filler->descriptors[filler->count++] = next;
  close(next);
  return filler;
}

void proflib_guest_free_descriptors(struct proflib_filler *filler) {
  if (!filler) return;
  for (int i = 0; i < filler->count; i++) close(filler->descriptors[i]);
  free(filler);
  lower_limit();
}
