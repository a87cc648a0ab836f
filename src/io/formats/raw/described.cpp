// --raw DTYPE:ROWSxCOLS[:FILE_HEADER[:FRAME_HEADER[:FRAME_FOOTER]]]
#include "base/text.hpp"
#include "io/formats/parts/unpacked_file.hpp"
#include "io/formats/raw/raw.hpp"
#include "io/formats/raw/records.hpp"

namespace ringfold::io {
namespace {

Records parse_description(const std::string& text) {
  const std::vector<std::string> parts = split(text, ':');
  const auto sides = split(parts.size() > 1 ? lower_case(parts[1]) : "", 'x');
  if (parts.size() > 5 || sides.size() != 2) {
    throw Refused(
        "--raw {} is not DTYPE:ROWSxCOLS[:FILE_HEADER[:FRAME_HEADER[:FRAME_FOOTER]]]; an example is "
        "'<u2:256x256:1024'",
        in_quotes(text));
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

Contents open_described(const Address& address, const ReadOptions& options, Notices&) {
  const Records records = parse_description(options.raw);
  const Index size = open_unpacked(address.path)->size();
  Contents contents;
  contents.format = "raw";
  append_records(contents, address.path, size, records);
  // The file's size is the only check that there is on the description.
  if (!contents.segments.empty() && !contents.segments.back().missing.empty()) {
    contents.segments.back().missing +=
        fmt::format(" ({} bytes are left over after records of {}, so --raw may be wrong)",
                    (size - records.file_header) % records.stride(), records.stride());
  }
  return contents;
}

}  // namespace

Format described_raw_format() {
  const auto recognises = [](const Candidate& file) { return !file.options.raw.empty() && !file.is_folder; };
  return {.name = "raw",
          .extensions = {".raw", ".bin"},
          .recognises = recognises,
          .open = open_described,
          .can_be_compressed = true};
}

}  // namespace ringfold::io
