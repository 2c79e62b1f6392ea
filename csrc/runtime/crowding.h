// What the pool knows of having more threads than CPUs.
#pragma once

// How many of the threads to cut work for, if each cut repeats some of it. Threads that only take
// turns on a CPU would not win that back.
int pc_threads_worth_a_halo(int threads);
