#include "cli/console.hpp"

#include <gtest/gtest.h>

#include <sstream>

#include "base/text.hpp"

namespace ringfold::cli {
namespace {

TEST(Console, ALogGetsFewPlainLines) {
  std::ostringstream log;
  const Observer observer = console_observer(log, false);
  for (Index tenth = 0; tenth <= 120; ++tenth)
    observer.progress({20 * tenth, 2400, static_cast<double>(tenth) / 10});
  observer.progress({2400, 2400, 12.1});
  EXPECT_EQ(log.str(),
            "1000/2400 frames (41%), 200 frames/s, 7 s left\n"
            "2000/2400 frames (83%), 200 frames/s, 2 s left\n"
            "2400/2400 frames (100%), 200 frames/s, 0 s left\n");
}

TEST(Console, ANoticeClearsTheBarFirst) {
  std::ostringstream screen;
  const Observer observer = console_observer(screen, true);
  observer.progress({250, 1000, 100});
  observer.notice("look");
  EXPECT_EQ(screen.str(),
            "\r[######..................] 250/1000 frames (25%), 2.5 frames/s, 5 min 00 s left\033[K"
            "\r\033[Kringfold: note: look\n");
}

TEST(Console, FiguresRoundIntoTheNextUnit) {
  EXPECT_EQ(duration_text(0.416), "0.42 s");
  EXPECT_EQ(duration_text(59.7), "1 min 00 s");
  EXPECT_EQ(duration_text(2 * 3600 + 5 * 60), "2 h 05 min");
  EXPECT_EQ(size_text(512), "512 B");
  EXPECT_EQ(size_text(999'800), "1.0 MB");
}

}  // namespace
}  // namespace ringfold::cli
