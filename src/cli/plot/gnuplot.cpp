#include "cli/plot/gnuplot.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace ringfold::plot {
namespace {

/// In place of a pipe, which would need a thread to keep it from filling.
File memory_file(ByteView contents = {}) {
  const int descriptor = ::memfd_create("ringfold-plot", MFD_CLOEXEC);
  if (descriptor < 0) throw IoError(errno, "cannot make a file for gnuplot");
  File file = File::adopt(descriptor, "a file for gnuplot");
  file.write(0, contents);
  return file;
}

std::string text_of(const File& file) {
  std::string text(file.size(), '\0');
  file.read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

/// Returns whether gnuplot succeeded. The files become its descriptors 0, 1, 2, ...
bool spawn_and_wait(std::span<const File> files) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (int index = 0; index < std::ssize(files); ++index)
    ::posix_spawn_file_actions_adddup2(&actions, files[index].descriptor(), index);
  std::string program = "gnuplot";
  std::string option = "--default-settings";
  const std::array<char*, 3> words{program.data(), option.data(), nullptr};
  pid_t child = 0;
  const int code = ::posix_spawnp(&child, program.c_str(), &actions, nullptr, words.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (code == ENOENT) {
    throw Failed(
        "drawing needs the program gnuplot, which is not on the PATH; install it (gnuplot-nox on Debian, "
        "gnuplot on conda-forge) or load its module");
  }
  if (code != 0) throw IoError(code, "cannot start gnuplot");
  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw IoError(errno, "cannot wait for gnuplot");
  }
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

}  // namespace

std::string run_gnuplot(const std::string& script, ByteView attachment) {
  const std::array<File, 4> files{memory_file(std::as_bytes(std::span(script))), memory_file(), memory_file(),
                                  memory_file(attachment)};
  if (!spawn_and_wait(files) || files[1].size() == 0) {
    const std::vector<std::string> lines = split(trim(text_of(files[2])), '\n');
    throw Failed("gnuplot could not draw the picture: {}", trim(lines.back()));
  }
  return text_of(files[1]);
}

std::string gnuplot_string(std::string_view text) {
  // gnuplot looks for `commands` and @macros before it decodes escapes. One that starts with 0 has four
  // digits.
  std::string quoted = "\"";
  for (const unsigned char letter : text) quoted += fmt::format("\\0{:03o}", std::max<int>(letter, ' '));
  return quoted + "\"";
}

}  // namespace ringfold::plot
