#include "io/formats/foreign.hpp"

#include <algorithm>

#include "io/formats/parts/binary.hpp"

namespace ringfold::io {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view convert_advice = "convert it with FabIO, as in fabio-convert -F edf FILE";
constexpr std::string_view rsciio_advice = "load it with HyperSpy and save it as .hspy";
constexpr std::string_view unpack_advice = "unpack it first";
constexpr std::string_view rename_advice = "unpack it, or end its name with .gz for gzip and .bz2 for bzip2";

struct Foreign {
  std::string_view name;
  std::vector<std::string_view> marks;         ///< The file has one of these at `offset`,
  std::vector<std::string_view> extensions{};  ///< or else one of these.
  std::string_view advice = convert_advice;
  std::size_t offset = 0;
};

const std::vector<Foreign>& foreign_formats() {
  static const std::vector<Foreign> all{
      {"a Rigaku R-AXIS image", {"R-AXIS", "RAXIS"}, {".osc"}},
      {"a CrysAlis Esperanto image", {"ESPERANTO FORMAT"}, {".esperanto", ".esper"}},
      {"an Oxford Diffraction (OXD) image", {"OD "}, {".rodhypix", ".rod_img"}},
      {"a CrysAlis Xcalibur mask", {}, {".ccd"}},
      {"a Fit2D image", {"\\$FFF_START"}, {".f2d"}},
      {"a Fit2D spreadsheet", {}, {".spr"}},
      {"a Nonius KappaCCD (KCD) image", {"Nonius"}, {".kcd"}},
      {"a Digital Micrograph DM3 file", {"\0\0\0\3"sv}, {".dm3"}},
      {"a Digital Micrograph DM4 file", {}, {".dm4"}, rsciio_advice},
      {"an MRC file", {"MAP "}, {".mrc", ".mrcs", ".map", ".fei"}, convert_advice, 208},
      {"a Princeton Instruments SPE file", {}, {".spe"}},
      {"a multiwire MPA file", {}, {".mpa"}},
      {"a PiXi file", {"\n\xb8\3\0"sv}},
      {"an EDNA XSDataImage file", {}, {".xsd"}},
      {"a Hamamatsu HiPic image", {"IM"}},
      {"a JPEG 2000 picture", {"\0\0\0\x0cjP  "sv, "\xff\x4f\xff\x51"}},
      {"a JPEG picture", {"\xff\xd8\xff"}},
      {"a PNG picture", {"\x89PNG"}, {}, "use the detector's own file, or save it as a grey TIFF"},
      {"a PNM picture", {"P2\n", "P5\n", "P5 "}, {".pnm", ".pgm", ".pbm"}},
      {"a tar archive", {"ustar"}, {}, unpack_advice, 257},
      {"compressed with xz", {"\xfd\x37zXZ"}, {}, unpack_advice},
      {"compressed with zstd", {"\x28\xb5\x2f\xfd"}, {}, unpack_advice},
      {"compressed with gzip", {"\x1f\x8b\x08"}, {}, rename_advice},
      {"compressed with bzip2", {"BZh"}, {}, rename_advice}};
  return all;
}

}  // namespace

void refuse_foreign_format(const Candidate& file) {
  const std::string_view head = as_text(file.head);
  for (const Foreign& format : foreign_formats()) {
    const auto is_there = [&](std::string_view mark) {
      return head.substr(std::min(format.offset, head.size())).starts_with(mark);
    };
    if (std::any_of(format.marks.begin(), format.marks.end(), is_there) ||
        std::count(format.extensions.begin(), format.extensions.end(), file.extension) > 0) {
      throw Refused("{} is {}, which ringfold does not read; {}", file.path, format.name, format.advice);
    }
  }
}

}  // namespace ringfold::io
