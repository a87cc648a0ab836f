#include "io/formats/hyperspy.hpp"

#include "io/formats/zarr/writer.hpp"
#include "io/h5/write.hpp"

namespace ringfold::io {
namespace {

struct SignalGroup {
  std::string path;
  Attributes attributes{};
  std::vector<double> positions{};
};

/// Parents come before their children.
std::vector<SignalGroup> groups_of(const Signal& signal, const std::string& format) {
  const std::string top = "/Experiments/signal";
  std::vector<SignalGroup> groups{
      {"", {{"file_format", format}, {"file_format_version", std::string("3.3")}}},
      {"/Experiments"},
      {top},
      {top + "/metadata"},
      {top + "/metadata/General", {{"title", signal.title}}},
      {top + "/metadata/Signal", {{"signal_type", std::string()}}},
      {top + "/original_metadata"}};
  for (std::size_t i = 0; i < signal.axes.size(); ++i) {
    const SignalAxis& axis = signal.axes[i];
    // HyperSpy's spelling of None.
    const std::string units = axis.units.empty() ? "_None_" : axis.units;
    Attributes attributes{{"name", axis.name}, {"navigate", axis.navigate}, {"units", units}};
    if (axis.positions.empty())
      attributes.insert(attributes.end(),
                        {{"size", axis.size}, {"offset", axis.offset}, {"scale", axis.scale}});
    groups.push_back({fmt::format("{}/axis-{}", top, i), attributes, axis.positions});
  }
  return groups;
}

struct SetAttribute {
  hid_t object;
  const std::string& name;

  void operator()(const std::string& value) const { h5::set_string(object, name, value); }
  void operator()(double value) const { h5::set_number(object, name, value); }
  void operator()(Index value) const { h5::set_integer(object, name, value); }
  void operator()(bool value) const { h5::set_bool(object, name, value); }
  void operator()(const std::vector<std::string>& value) const { h5::set_strings(object, name, value); }
  void operator()(const std::vector<double>& value) const { h5::write_numbers(object, name, value); }
};

}  // namespace

void write_hspy_groups(hid_t file, const Signal& signal) {
  for (const SignalGroup& group : groups_of(signal, "HyperSpy")) {
    const h5::Handle made = group.path.empty() ? h5::Handle() : h5::create_group(file, group.path);
    for (const auto& [name, value] : group.attributes) {
      std::visit(SetAttribute{made.valid() ? hid_t{made} : file, name}, value);
    }
    if (!group.positions.empty()) h5::write_numbers(made, "axis", group.positions);
  }
}

void write_zspy_groups(const std::string& folder, const Signal& signal) {
  for (const SignalGroup& group : groups_of(signal, "ZSpy"))
    create_zarr_group(folder + group.path, 2, group.attributes);
}

}  // namespace ringfold::io
