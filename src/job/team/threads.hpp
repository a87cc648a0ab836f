// A team of threads in one process.
#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "job/team/team.hpp"

namespace ringfold::job {

class ThreadTeam : public Team {
 public:
  /// What the threads share. They keep their first numbers here, whoever is abandoned.
  struct Post {
    std::mutex mutex;
    std::map<std::pair<int, int>, std::deque<Message>> waiting;  ///< By thread and channel.
    std::optional<Failure> end;                                  ///< Why all must give up.
  };

  ThreadTeam(Post& post, int thread, int threads);

  /// Runs `body` as this rank. Its error is left in the post, unless another is there.
  void run(const std::function<void(Team&)>& body);

  void send(int channel, int to, Bytes bytes) override;
  std::optional<Message> receive(int channel) override;
  void sleep(double seconds) override;
  void abandon(const std::vector<int>& stalled) override;
  [[noreturn]] void leave() override;
  [[noreturn]] void abort(const std::string& message) override;

 protected:
  int thread_of(int rank) const { return threads_[rank]; }

 private:
  void end_with(const Failure& failure);

  Post& post_;
  std::vector<int> threads_;
};

/// Runs `body` on so many ranks, of which the caller is the root. Throws the first error.
void run_threads(int threads, const std::function<void(Team&)>& body);

}  // namespace ringfold::job
