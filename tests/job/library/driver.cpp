// library_driver memory|job|stop THREADS INPUT: calls the library in the current folder, for test_library.py.
//
// The frames are 96 x 128, and frames.bin, mask.bin, dark.bin and flat.bin hold uint32 frames and float64
// images. Standard output gets the intensities and then the errors, as float32, and nothing else.
#include <dlfcn.h>
#include <sched.h>

#include <csignal>
#include <fstream>
#include <iostream>
#include <thread>

#include "ringfold/integrator.hpp"
#include "ringfold/job.hpp"

namespace {

using namespace ringfold;

constexpr FrameShape shape{96, 128};

template <class T>
std::vector<T> read_all(const std::string& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  std::vector<T> values(static_cast<std::size_t>(file.tellg()) / sizeof(T));
  file.seekg(0).read(reinterpret_cast<char*>(values.data()),
                     static_cast<std::streamsize>(values.size() * sizeof(T)));
  return values;
}

Setup setup_with_arrays() {
  Setup setup;
  setup.detectors[0].calibration = read_poni("stack.poni");
  OutputSetup& output = setup.outputs[0];
  output.npt = 50;
  output.error_model = ErrorModel::poisson;
  const auto array = [](const char* path) {
    return std::vector<PixelMap>{{"", shape, read_all<double>(path)}};
  };
  output.corrections = {array("mask.bin"), array("dark.bin"), array("flat.bin")};
  return setup;
}

Patterns from_memory(int threads) {
  const Integrator integrator(setup_with_arrays(), shape);
  const auto frames = read_all<std::byte>("frames.bin");
  std::vector<Patterns> each(threads);
  {
    std::vector<std::jthread> running;
    running.reserve(threads);
    for (Patterns& patterns : each)
      running.emplace_back([&] { patterns = integrator.integrate(frames, PixelType::u32)[0]; });
  }
  for (const Patterns& patterns : each) {
    if (patterns.intensity != each[0].intensity) throw Error(ExitCode::failed, "the threads disagree");
  }
  return each[0];
}

Patterns from_files(int threads, const std::string& input, bool stop_once) {
  const Job job{{.paths = {input}}, setup_with_arrays(), {.path = "library.h5", .resume = true}};
  Observer stopping;
  stopping.progress = [](const Progress& now) {
    if (now.done > 0) throw Error(ExitCode::interrupted, "enough");
  };
  try {
    integrate(job, threads, stop_once ? stopping : Observer{});
  } catch (const Error& error) {
    if (error.exit_code() != ExitCode::interrupted) throw;
    const Summary rest = integrate(job, threads);
    std::ofstream("resumed.txt") << rest.frames_done;
  }
  return read_patterns("library.h5");
}

/// What a library must leave alone.
std::string state_of_process() {
  std::string state;
  for (int signal = 1; signal < 32; ++signal) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    state += action.sa_handler == SIG_DFL ? 'd' : 'h';
  }
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  int has_mpi = 0;
  if (void* ask = dlsym(RTLD_DEFAULT, "MPI_Initialized")) reinterpret_cast<int (*)(int*)>(ask)(&has_mpi);
  return state + std::to_string(CPU_COUNT(&cpus)) + std::to_string(has_mpi);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::string before = state_of_process();
  const int threads = std::stoi(words.at(1));
  const Patterns patterns =
      words[0] == "memory" ? from_memory(threads) : from_files(threads, words.at(2), words[0] == "stop");
  if (state_of_process() != before) throw Error(ExitCode::failed, "the library has changed the process");
  for (const auto* values : {&patterns.intensity, &patterns.errors})
    std::cout.write(reinterpret_cast<const char*>(values->data()),
                    static_cast<std::streamsize>(4 * values->size()));
} catch (const Error& error) {
  std::cerr << "caught: " << error.what() << '\n';
  return static_cast<int>(error.exit_code());
}
