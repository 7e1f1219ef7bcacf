#include "bindings/interpreter.hpp"

#include <pybind11/pybind11.h>
#include <unistd.h>

#include <exception>
#include <utility>

namespace fastconv {
namespace {

thread_local PyThreadState* released_state = nullptr;

// Before 3.14, Python ends a daemon thread that asks for the lock during shutdown by unwinding
// its stack, which would free Python objects without the lock. The thread parks instead.
void take_lock(PyThreadState* state) {
  struct ParkIfUnwinding {
    bool returned = false;
    ~ParkIfUnwinding() {
      while (!returned) pause();
    }
  } guard;
  PyEval_RestoreThread(state);
  guard.returned = true;
}

// Does nothing but take the lock on threads other than the main one.
bool signal_raised() {
  take_lock(released_state);
  const bool raised = PyErr_CheckSignals() != 0;
  released_state = PyEval_SaveThread();
  return raised;
}

}  // namespace

void run_unlocked(const std::function<void(Team::InterruptCheck)>& work) {
  PyThreadState* const state = released_state = PyEval_SaveThread();
  std::exception_ptr error;
  try {
    work(signal_raised);
  } catch (...) {
    error = std::current_exception();
  }
  take_lock(state);
  if (!error) return;
  if (PyErr_Occurred() != nullptr) throw pybind11::error_already_set();
  std::rethrow_exception(error);
}

}  // namespace fastconv
