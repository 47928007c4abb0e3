#include "umiak/dispatch/profile.h"

#include "bindings/machinery/api.h"

namespace umiak::python {
namespace {

nb::tuple take_events() {
  const Profile profile = take_profile();
  nb::list events;
  for (const Event& event : profile.events) {
    constexpr std::array kKinds{"op", "gradient", "operation", "fused"};
    events.append(nb::make_tuple(kKinds[static_cast<size_t>(event.kind)], event.name.c_str(),
                                 event.inputs.c_str(), event.thread, event.start, event.end));
  }
  return nb::make_tuple(events, profile.dropped);
}

const Family kProfile([](Api& api) {
  api.internal("set_profiling(on, shapes=False)", "Starts or stops logging what runs.",
               [](bool on, bool shapes) {
                 const Profiling level = shapes ? Profiling::TimesAndShapes : Profiling::Times;
                 set_profiling(on ? level : Profiling::Off);
               });
  api.internal("take_profile()",
               "Returns and forgets the logged events, and says how many did not fit.",
               take_events);
});

}  // namespace
}  // namespace umiak::python
