// Which CPUs a thread runs on. Only on Linux are threads moved; elsewhere the system places them.
#pragma once

#include <vector>

namespace fastconv {

// The CPUs that this thread may run on, in order, or none where the system does not tell.
std::vector<int> allowed_cpus();

// The CPU that runs this thread, or -1 where threads are not moved.
int current_cpu();

// Moves this thread to another of its CPUs, if it may use at least `wanted_cpus`. It is not pinned.
void leave_current_cpu(int wanted_cpus);

// Under OMP_PROC_BIND, an OpenMP runtime pins the thread that loads it to the first of its
// "places", and new threads inherit that. If this thread is pinned so, returns the CPUs of all the
// places, which are among those that the process was given. Otherwise returns none.
std::vector<int> cpus_behind_openmp_pin();

// Lets this thread run on just these CPUs. An empty list changes nothing.
void run_on_cpus(const std::vector<int>& cpus);

}  // namespace fastconv
