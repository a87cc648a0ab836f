// --raw DTYPE:ROWSxCOLS[:FILE_HEADER[:FRAME_HEADER[:FRAME_FOOTER]]]
#include "base/text.hpp"
#include "source/raw/raw.hpp"
#include "source/raw/records.hpp"
#include "stack/input_file.hpp"

namespace ringfold::source {
namespace {

Records parse_description(const std::string& text) {
  const std::vector<std::string> parts = split(text, ':');
  const auto sides = split(parts.size() > 1 ? lower_case(parts[1]) : "", 'x');
  if (parts.size() > 5 || sides.size() != 2) {
    throw Refused("--raw ", in_quotes(text),
                  " is not DTYPE:ROWSxCOLS[:FILE_HEADER[:FRAME_HEADER[:FRAME_FOOTER]]]",
                  "; an example is '<u2:256x256:1024'");
  }
  const auto bytes = [&](std::size_t part) {
    return part < parts.size() ? parse_integer(parts[part], "--raw") : 0;
  };
  const Records records{parse_numpy_type(trim(parts[0]), "--raw"),
                        {parse_integer(sides[0], "--raw"), parse_integer(sides[1], "--raw")},
                        bytes(2),
                        bytes(3),
                        bytes(4)};
  records.validate("--raw");
  return records;
}

stack::Contents open_described(const stack::Address& address, const stack::ReadOptions& options, Notices&) {
  const Records records = parse_description(options.raw);
  const Index size = stack::InputFile(address.path).size();
  stack::Contents contents;
  contents.format = "raw";
  append_records(contents, address.path, size, records);
  // The file's size is the only check that there is on the description.
  if (!contents.segments.empty() && !contents.segments.back().missing.empty()) {
    contents.segments.back().missing +=
        concat(" (", (size - records.file_header) % records.stride(),
               " bytes are left over after records of ", records.stride(), ", so --raw may be wrong)");
  }
  return contents;
}

}  // namespace

Format described_raw_format() {
  const auto recognises = [](const Candidate& file) { return !file.options.raw.empty() && !file.is_folder; };
  return {"raw", {".raw", ".bin"}, recognises, open_described};
}

}  // namespace ringfold::source
