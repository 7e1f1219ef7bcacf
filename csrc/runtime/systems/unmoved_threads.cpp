// For every system but Linux. Their threads stay where the scheduler puts them.
#include "runtime/affinity.hpp"

namespace fastconv {

int current_cpu() { return -1; }
void leave_current_cpu(int) {}
std::vector<int> cpus_behind_openmp_pin() { return {}; }
void run_on_cpus(const std::vector<int>&) {}

}  // namespace fastconv
