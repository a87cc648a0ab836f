#include "job/reduce/result_file.hpp"

#include "base/checksum.hpp"
#include "base/failure.hpp"
#include "base/file.hpp"
#include "io/h5/read.hpp"
#include "io/h5/write.hpp"
#include "io/results/identity.hpp"

namespace ringfold::reduce {
namespace {

constexpr Index partial_version = 1;

/// Visits the arrays, and returns their checksum.
std::string each_array(auto& partial, const auto& visit) {
  std::uint64_t sum = 0;
  const auto one = [&](const char* name, PixelType type, auto& values) {
    visit(name, type, values);
    sum = checksum(std::as_bytes(std::span(values)), sum);
  };
  // Outside the checksum, since they are only ever compared with the frames.
  visit("contents", PixelType::u64, partial.contents);
  one("rows", PixelType::i64, partial.rows);
  one("values", PixelType::f64, partial.values);
  one("sum", PixelType::f64, partial.images.sum);
  one("max", PixelType::f64, partial.images.max);
  one("valid_frames", PixelType::u32, partial.images.valid_frames);
  return hash_text(sum);
}

}  // namespace

void save_partial(const std::string& path, const NamedTexts& identity, const Partial& partial) {
  h5::create_file(path + ".tmp", [&](hid_t file) {
    h5::set_integer(file, "format_version", partial_version);
    results::write_identity(file, identity);
    h5::set_string(file, "checksum",
                   each_array(partial, [&](const char* name, PixelType type, const auto& values) {
                     if (!values.empty())
                       h5::write_array(file, name, type, std::array{std::ssize(values)},
                                       std::as_bytes(std::span(values)));
                   }));
  });
  File(path + ".tmp", File::Mode::update).sync();
  rename_file(path + ".tmp", path);
}

std::optional<Partial> load_partial(const std::string& path, NamedTexts& identity) {
  Partial partial;
  bool is_newer = false;
  const auto damage = attempt([&] {
    const h5::Handle file = h5::open_file(path);
    is_newer = h5::number_attribute(file, "format_version") > partial_version;
    identity = results::read_identity(file);
    const std::string sum = each_array(partial, [&](const char* name, PixelType type, auto& values) {
      const h5::Handle dataset = h5::try_open(file, name);
      if (!dataset.valid()) return;
      values.resize(h5::shape_of(dataset).at(0));
      h5::read_box(dataset, std::array<Index, 1>{}, std::array{std::ssize(values)}, type,
                   std::as_writable_bytes(std::span(values)));
    });
    if (h5::string_attribute(file, "checksum") != sum) throw CorruptData("its checksum differs");
  });
  if (is_newer) throw Refused("a newer ringfold began it");
  return damage ? std::nullopt : std::optional(std::move(partial));
}

}  // namespace ringfold::reduce
