#include "bindings/interpreter.hpp"

#include <pybind11/pybind11.h>

#include <chrono>
#include <exception>
#include <thread>

#include "runtime/system.hpp"

namespace fastconv {
namespace {

thread_local PyThreadState* released_state = nullptr;
thread_local bool is_main_thread = false;

// Before 3.14, Python ends a daemon thread that asks for the lock during shutdown by unwinding
// its stack, which would free Python objects without the lock. The thread parks instead.
void take_lock(PyThreadState* state) {
  struct ParkIfUnwinding {
    bool returned = false;
    ~ParkIfUnwinding() {
      while (!returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  PyEval_RestoreThread(state);
  guard.returned = true;
}

bool signal_raised() {
  take_lock(released_state);
  const bool raised = PyErr_CheckSignals() != 0;
  released_state = PyEval_SaveThread();
  return raised;
}

}  // namespace

// Python runs pending calls on its main thread alone, which is the one public way to find that
// thread from any other. In a forked child, the thread that forked becomes the main one.
void find_main_thread() {
  Py_AddPendingCall(
      [](void*) {
        is_main_thread = true;
        return 0;
      },
      nullptr);
  call_in_forked_child([] { is_main_thread = true; });
}

void run_unlocked(const std::function<void(Team::InterruptCheck)>& work) {
  PyThreadState* const state = released_state = PyEval_SaveThread();
  std::exception_ptr error;
  try {
    // Signal handlers run only on the main thread, so no other need wait for the lock.
    work(is_main_thread ? signal_raised : nullptr);
  } catch (...) {
    error = std::current_exception();
  }
  take_lock(state);
  if (!error) return;
  if (PyErr_Occurred() != nullptr) throw pybind11::error_already_set();
  std::rethrow_exception(error);
}

}  // namespace fastconv
