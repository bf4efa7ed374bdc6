#pragma once

#include "device_array.hpp"

namespace example {

/// A point in the default stream: the moment at which the GPU has done all that was queued before.
class Event {
 public:
  Event() { call_driver("cuEventCreate", &event_, 0U); }
  ~Event() { try_driver("cuEventDestroy_v2", event_); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  void record() const { call_driver("cuEventRecord", event_, static_cast<void*>(nullptr)); }

  float milliseconds_since(const Event& start) const {
    float milliseconds = 0;
    call_driver("cuEventSynchronize", event_);
    call_driver("cuEventElapsedTime", &milliseconds, start.event_, event_);
    return milliseconds;
  }

 private:
  void* event_ = nullptr;
};

/// The GPU's mean time for what `launch` queues, after one run to warm up.
template <class Launch>
double microseconds_on_gpu(const Launch& launch) {
  constexpr int runs = 20;
  const Event start;
  const Event stop;
  launch();
  start.record();
  for (int run = 0; run < runs; ++run) launch();
  stop.record();
  return 1000.0 * stop.milliseconds_since(start) / runs;
}

}  // namespace example
