// EMPAD: a .raw file of float32 frames with two extra rows each, and an XML file that names it.
#include <expat.h>

#include <map>

#include "base/file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/chunks/input_file.hpp"
#include "io/formats/parts/binary.hpp"
#include "io/formats/raw/raw.hpp"
#include "io/formats/raw/records.hpp"

namespace ringfold::io {
namespace {

constexpr Index side = 128;
constexpr Records records{{PixelType::f32}, {side, side}, 0, 0, 2 * side * 4};

struct Description {
  using Values = std::map<std::string, std::string>;  ///< The text of each element, by its name.

  std::string raw_file;  ///< Without any folder.
  Values values;
  Values search_values;  ///< The parameters of the quick scan by which the sample is searched.
  std::string element;   ///< The one being read.
  bool searching = false;

  Values& current() { return searching ? search_values : values; }
};

std::string attribute(const XML_Char** pairs, std::string_view name) {
  for (; *pairs != nullptr; pairs += 2) {
    if (pairs[0] == name) return pairs[1];
  }
  return "";
}

void start_element(void* data, const XML_Char* name, const XML_Char** attributes) {
  auto& description = *static_cast<Description*>(data);
  description.element = name;
  if (description.element == "scan_parameters")
    description.searching = attribute(attributes, "mode") == "search";
  if (description.element == "raw_file") {
    const std::string path = attribute(attributes, "filename");
    description.raw_file = trim(path.substr(path.find_last_of("/\\") + 1));
  }
  description.current()[name].clear();
}

void end_element(void* data, const XML_Char* name) {
  auto& description = *static_cast<Description*>(data);
  description.element.clear();
  if (std::string_view(name) == "scan_parameters") description.searching = false;
}

void add_text(void* data, const XML_Char* text, int length) {
  auto& description = *static_cast<Description*>(data);
  description.current()[description.element].append(text, length);
}

Description read_description(const std::string& path) {
  const std::string saved = read_text_file(path, limits::header_bytes);
  const std::string_view text = trim(saved);
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate("UTF-8"),
                                                                       XML_ParserFree);
  Description description;
  XML_SetUserData(parser.get(), &description);
  XML_SetElementHandler(parser.get(), start_element, end_element);
  XML_SetCharacterDataHandler(parser.get(), add_text);
  if (XML_Parse(parser.get(), text.data(), static_cast<int>(text.size()), 1) != XML_STATUS_OK) {
    throw Refused("{}, line {}: {}; mend the XML", path, XML_GetCurrentLineNumber(parser.get()),
                  XML_ErrorString(XML_GetErrorCode(parser.get())));
  }
  return description;
}

/// {frames} for a series, {rows, columns} for a scan, or nothing.
std::vector<Index> scan_in(const Description::Values& values, const std::string& path) {
  using Names = std::vector<std::string>;
  for (const Names& names :
       {Names{"series_count"}, Names{"pix_y", "pix_x"}, Names{"scan_resolution_y", "scan_resolution_x"}}) {
    std::vector<Index> scan;
    for (const std::string& name : names) {
      const auto found = values.find(name);
      if (found != values.end())
        scan.push_back(parse_integer(found->second, fmt::format("{}: {}", path, name)));
    }
    const bool is_scan = values.contains("type") && trim(values.at("type")) == "scan";
    if (scan.size() == names.size() && !(is_scan && scan.size() == 1)) return scan;
  }
  return {};
}

/// The file lists the parameters of both modes, and does not say which was used. The raw file's name does, as
/// in scan_x256_y256.raw; where it has been renamed, its size does.
std::vector<Index> scan_of(const Description& description, Index held, const std::string& path) {
  std::vector<Index> acquired = scan_in(description.values, path);
  std::vector<Index> searched = scan_in(description.search_values, path);
  if (searched.size() != 2 || acquired.size() == 1 || description.values.contains("pix_x")) return acquired;
  const auto is_named = [&](const std::vector<Index>& scan) {
    return scan.size() == 2 && description.raw_file.ends_with(fmt::format("_x{}_y{}.raw", scan[1], scan[0]));
  };
  const auto fits = [&](const std::vector<Index>& scan) {
    return scan.size() == 2 && limits::product(scan, limits::frames, path + ": the frames") == held;
  };
  if (is_named(acquired)) return acquired;
  return is_named(searched) || (fits(searched) && !fits(acquired)) ? searched : acquired;
}

std::string beside(const std::string& path, const std::string& name) {
  return path.substr(0, path.rfind('/') + 1) + name;
}

std::string find_description(const std::string& raw_path) {
  for (const std::string& name : list_directory(directory_of(raw_path))) {
    if (!lower_case(name).ends_with(".xml")) continue;
    std::string path = beside(raw_path, name);
    const auto status = file_status(path);
    if (!status || !status->is_regular || status->size > limits::header_bytes) continue;
    if (read_text_file(path).find("<raw_file") == std::string::npos) continue;
    if (read_description(path).raw_file == file_name_of(raw_path)) return path;
  }
  throw Refused(
      "{} has no header, and no EMPAD XML file beside it names it; describe it with --raw DTYPE:ROWSxCOLS "
      "(for an EMPAD, --raw '<f4:128x128:0:0:1024')",
      raw_path);
}

Contents open_empad(const Address& address, const ReadOptions&, Notices& notices) {
  const bool is_xml = lower_case(address.path).ends_with(".xml");
  const std::string xml_path = is_xml ? address.path : find_description(address.path);
  const Description description = read_description(xml_path);
  if (description.values.contains("XSDataImage") || description.values.contains("coding")) {
    throw Refused(
        "{} is an EDNA XSDataImage file, which ringfold does not read; convert it with FabIO, as in "
        "fabio-convert -F edf FILE",
        xml_path);
  }
  if (description.raw_file.empty())
    throw Refused("{} has no raw_file, so it describes no EMPAD data", xml_path);
  const std::string raw_path = beside(xml_path, description.raw_file);
  const auto status = file_status(raw_path);
  if (!status)
    throw Refused("{} describes {}, which does not exist; copy it beside the XML", xml_path, raw_path);

  const Index held = records.begun_frames(status->size);
  const std::vector<Index> scan = scan_of(description, held, xml_path);
  const Index described = scan.empty() ? 0 : limits::product(scan, limits::frames, xml_path + ": the frames");
  if (described > 0 && held > described) {
    notices.push_back(fmt::format("{} holds {} frames, where {} counts {}; reading all", raw_path, held,
                                  xml_path, described));
  }
  Contents contents;
  contents.format = "EMPAD";
  contents.other_files = {xml_path};
  append_records(contents, raw_path, status->size, records, std::max(held, described));
  if (scan.size() == 2) set_scan(contents, scan[0], scan[1]);
  return contents;
}

}  // namespace

Format empad_format() {
  const auto recognises = [](const Candidate& file) {
    return !file.is_folder && (file.extension == ".xml" || file.extension == ".raw");
  };
  return {"EMPAD", {}, recognises, open_empad};
}

}  // namespace ringfold::io
