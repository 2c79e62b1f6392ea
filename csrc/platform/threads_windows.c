#include "platform/threads.h"

#ifdef _WIN32
#include <process.h>
#include <windows.h>

static unsigned __stdcall enter(void *argument) {
  pc_thread *self = argument;
  self->main(self);
  return 0;
}

bool pc_start_thread(pc_thread *thread) {
  const uintptr_t handle = _beginthreadex(NULL, 0, enter, thread, 0, NULL);
  if (handle)
    CloseHandle((HANDLE)handle);
  return handle != 0;
}

// A new thread has the affinity of its process, not that of its creator.
int pc_place_threads(const pc_thread *threads, int count, int placed) {
  (void)threads, (void)count, (void)placed;
  return (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

void pc_init_bell(pc_bell *bell) {
  InitializeSRWLock((SRWLOCK *)&bell->lock);
  InitializeConditionVariable((CONDITION_VARIABLE *)&bell->changed);
  bell->rung = false;
}

void pc_await_bell(pc_bell *bell) {
  SRWLOCK *lock = (SRWLOCK *)&bell->lock;
  AcquireSRWLockExclusive(lock);
  while (!bell->rung)
    SleepConditionVariableSRW((CONDITION_VARIABLE *)&bell->changed, lock, INFINITE, 0);
  bell->rung = false;
  ReleaseSRWLockExclusive(lock);
}

void pc_ring_bell(pc_bell *bell) {
  AcquireSRWLockExclusive((SRWLOCK *)&bell->lock);
  bell->rung = true;
  ReleaseSRWLockExclusive((SRWLOCK *)&bell->lock);
  WakeConditionVariable((CONDITION_VARIABLE *)&bell->changed);
}

void pc_yield(void) { SwitchToThread(); }

int64_t pc_nanoseconds(void) {
  LARGE_INTEGER count, frequency;
  QueryPerformanceCounter(&count);
  QueryPerformanceFrequency(&frequency);
  const int64_t ticks = count.QuadPart, second = frequency.QuadPart;
  return ticks / second * 1000000000 + ticks % second * 1000000000 / second;
}

void pc_after_fork(void (*forget)(void)) { (void)forget; }

static DWORD exit_key;

static BOOL CALLBACK create_exit_key(INIT_ONCE *once, void *release, void **unused) {
  (void)once, (void)unused;
  exit_key = FlsAlloc((PFLS_CALLBACK_FUNCTION)release);
  return TRUE;
}

void pc_at_thread_exit(void (*release)(void *), void *value) {
  static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
  InitOnceExecuteOnce(&once, create_exit_key, (void *)release, NULL);
  if (exit_key != FLS_OUT_OF_INDEXES)
    FlsSetValue(exit_key, value);
}
#endif
