#include "io/frames/motors.hpp"

#include <algorithm>

#include "io/formats/parts/choose.hpp"

namespace ringfold::io {
namespace {

struct InputScan {
  const Metadata* metadata;
  const Contents* contents;

  /// Null if the input does not have it.
  const Series* motor(const std::string& name) const {
    for (const std::vector<Series>* motors : {&metadata->motors, &contents->still_motors}) {
      const auto found = std::ranges::find(*motors, name, &Series::name);
      if (found != motors->end()) return &*found;
    }
    return nullptr;
  }
};

/// Those that move within any input, and then those that stand still in the first.
std::vector<std::string> motor_names(std::span<const InputScan> scans, std::size_t& moving) {
  std::vector<std::string> names;
  const auto add = [&](const std::vector<Series>& motors) {
    for (const Series& motor : motors) {
      if (std::ranges::count(names, motor.name) == 0) names.push_back(motor.name);
    }
  };
  for (const InputScan& scan : scans) add(scan.metadata->motors);
  moving = names.size();
  add(scans.front().contents->still_motors);
  return names;
}

Series motor_of_frames(std::span<const InputScan> scans, const Series& first) {
  Series joined{first.name, first.units, {}};
  for (const InputScan& scan : scans) {
    const Series& motor = *scan.motor(first.name);
    for (Index frame = 0, frames = scan.contents->frames(); frame < frames; ++frame)
      joined.values.push_back(motor.values.size() == 1 ? motor.values[0]
                                                       : scan.metadata->value_at(motor, frame));
  }
  return joined;
}

}  // namespace

void join_scans(const std::vector<Opened>& opened, Metadata& joined, Notices& notices) {
  std::vector<InputScan> scans;
  scans.reserve(opened.size());
  for (const Opened& input : opened)
    scans.push_back({scans.empty() ? &joined : &input.contents.metadata, &input.contents});
  const bool keeps_shape =
      !joined.scan_shape.empty() && std::ranges::all_of(scans, [&](const InputScan& scan) {
        return scan.metadata->scan_shape == joined.scan_shape && !scan.metadata->zigzag;
      });

  std::size_t moving = 0;
  const std::vector<std::string> names = motor_names(scans, moving);
  std::vector<Series> motors;
  std::vector<std::string> left_out;
  for (std::size_t number = 0; number < names.size(); ++number) {
    const std::string& name = names[number];
    if (!std::ranges::all_of(scans, [&](const InputScan& scan) { return scan.motor(name) != nullptr; })) {
      if (number < moving) left_out.push_back(name);
      continue;
    }
    const Series& first = *scans.front().motor(name);
    const bool is_alike = std::ranges::all_of(scans, [&](const InputScan& scan) {
      const Series& own = *scan.motor(name);
      return own.axis == first.axis &&
             std::ranges::equal(std::as_bytes(std::span(own.values)), std::as_bytes(std::span(first.values)));
    });
    if (is_alike && first.axis >= 0 && keeps_shape) {
      ++motors.emplace_back(first).axis;
    } else if (number < moving || !is_alike) {
      motors.push_back(motor_of_frames(scans, first));
    }
  }
  if (!left_out.empty())
    notices.push_back(
        fmt::format("not every input has the motors {}, so they are left out", list_arrays(left_out)));
  if (joined.zigzag)
    notices.emplace_back("the joined zigzag meshes are not folded into a map; pass --scan-shape");
  joined.motors = std::move(motors);
  joined.zigzag = false;
  joined.loose_shape.clear();
  joined.scan_shape =
      keeps_shape ? std::vector<Index>{std::ssize(opened)} + joined.scan_shape : std::vector<Index>{};
}

}  // namespace ringfold::io
