/* Callback lists and toggles. */
#include <acc_prof.h>
#include <pthread.h>

#include "check.h"

#define START acc_ev_compute_construct_start
#define END acc_ev_compute_construct_end
#define CALLBACK(name) static void name(acc_prof_info *prof, acc_event_info *info, acc_api_info *api)

static char trail[64];
CALLBACK(a) { strcat(trail, "a"); }
CALLBACK(b) { strcat(trail, "b"); }
CALLBACK(c) { strcat(trail, "c"); }

static void *construct(void *unused) {
#pragma acc parallel
  ;
  return unused;
}

/* Whether one construct calls these callbacks, in this order. */
static int calls(const char *expected) {
  *trail = '\0';
  construct(NULL);
  return strcmp(trail, expected) == 0;
}

static void add(acc_event_t event, acc_prof_callback callback) { acc_prof_register(event, callback, acc_reg); }
static void drop(acc_event_t event, acc_prof_callback callback) { acc_prof_unregister(event, callback, acc_reg); }

CHECK(start_order, "Start events call callbacks in the order of registration") {
  add(START, a), add(START, b), add(START, c);
  REQUIRE(calls("abc"));
}

CHECK(end_order, "End events call them in reverse") {
  add(END, a), add(END, b), add(END, c);
  REQUIRE(calls("cba"));
}

CHECK(counted, "A callback registered twice fires once, and takes two unregistrations") {
  add(START, a), add(START, a);
  REQUIRE(calls("a"));
  drop(START, a);
  REQUIRE(calls("a"));
  drop(START, a);
  REQUIRE(calls(""));
}

CHECK(to_the_tail, "A callback that is removed and added goes last") {
  add(START, a), add(START, b), drop(START, a), add(START, a);
  REQUIRE(calls("ba"));
}

CHECK(toggle_callback, "A toggled callback keeps its place, and toggles do not count") {
  add(START, a), add(START, b);
  acc_prof_unregister(START, a, acc_toggle);
  acc_prof_unregister(START, a, acc_toggle);
  REQUIRE(calls("b"));
  acc_prof_register(START, a, acc_toggle);
  acc_prof_register(START, c, acc_toggle);
  REQUIRE(calls("ab"));
}

CHECK(toggle_event, "One event can be turned off and on") {
  add(START, a), add(END, b);
  acc_prof_unregister(START, NULL, acc_toggle);
  REQUIRE(calls("b"));
  acc_prof_register(START, NULL, acc_toggle);
  REQUIRE(calls("ab"));
}

CHECK(toggle_all, "All events can be turned off and on") {
  add(START, a), add(END, b);
  acc_prof_unregister(acc_ev_none, NULL, acc_toggle);
  REQUIRE(calls(""));
  acc_prof_register(acc_ev_none, NULL, acc_toggle);
  REQUIRE(calls("ab"));
}

CHECK(toggle_thread, "One thread's events can be turned off and on") {
  add(START, a);
  acc_prof_unregister(acc_ev_none, NULL, acc_toggle_per_thread);
  REQUIRE(calls(""));
  pthread_t other;
  pthread_create(&other, NULL, construct, NULL);
  pthread_join(other, NULL);
  REQUIRE(strcmp(trail, "a") == 0);
  acc_prof_register(acc_ev_none, NULL, acc_toggle_per_thread);
  REQUIRE(calls("a"));
}

/* Some runtimes deadlock here. The change itself takes microseconds, so the suite need not wait long to see it. */
#define PROMPTLY(change) (alarm(2), change, alarm(HANG_SECONDS))

CALLBACK(drop_b) { PROMPTLY(drop(START, b)); }
CALLBACK(add_c) { PROMPTLY(add(prof->event_type, c)); }
CALLBACK(stop_all) { PROMPTLY(acc_prof_unregister(acc_ev_none, NULL, acc_toggle)); }

CHECK(drop_inside, "A callback removed inside an earlier one is skipped") {
  add(START, a), add(START, drop_b), add(START, b), add(START, c);
  REQUIRE(calls("ac"));
}

CHECK(add_inside, "One added inside a start event runs for it; inside an end event, not") {
  add(START, add_c), add(END, a), add(END, add_c);
  REQUIRE(calls("ca"));
}

CHECK(stop_inside, "Turning all events off inside a callback stops the rest") {
  add(START, a), add(START, stop_all), add(START, b);
  REQUIRE(calls("a"));
}

CHECK(lookup, "`lookup` answers null for an unknown name") { REQUIRE(acc_prof_lookup("no_such_routine") == NULL); }

static int entered;
void acc_register_library(acc_prof_reg reg, acc_prof_reg unreg, acc_prof_lookup_func lookup) { entered++; }

CHECK(linked_in, "The program's own `acc_register_library` is called, once") {
  construct(NULL);
  construct(NULL);
  REQUIRE(entered == 1);
}
