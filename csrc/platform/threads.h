// Threads, waiting and the clock, on Linux, macOS and Windows.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef _WIN32
typedef void *pc_thread_handle;
typedef struct {
  void *lock, *changed; // an SRWLOCK and a CONDITION_VARIABLE
  bool rung;
} pc_bell;
#else
#include <pthread.h>
typedef pthread_t pc_thread_handle;
typedef struct {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  bool rung;
} pc_bell;
#endif

typedef struct pc_thread {
  void (*main)(struct pc_thread *self);
  pc_thread_handle handle;
} pc_thread;

// Runs `thread->main`, which gets no signals and is never joined. False if the system refuses.
bool pc_start_thread(pc_thread *thread);

// Lets the threads run wherever the calling or the main thread may, and returns how many CPUs
// that is. The first `placed` of them were in the last call too. Calls must not overlap.
int pc_place_threads(const pc_thread *threads, int count, int placed);

// One thread sleeps until another rings. A ring that comes first is not lost.
void pc_init_bell(pc_bell *bell);
void pc_await_bell(pc_bell *bell);
void pc_ring_bell(pc_bell *bell);

// Offers the CPU to another thread.
void pc_yield(void);

// One turn of a loop that waits for another CPU.
static inline void pc_relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}

// A clock that never goes back.
int64_t pc_nanoseconds(void);

// Calls `forget` in each forked child, on systems that fork.
void pc_after_fork(void (*forget)(void));

// Calls `release(value)` when the calling thread ends. All calls must name the same function.
void pc_at_thread_exit(void (*release)(void *), void *value);
