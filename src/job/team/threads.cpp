#include "job/team/threads.hpp"

#include <algorithm>
#include <numeric>
#include <thread>

namespace ringfold::job {
namespace {

/// No std::exception, so that nothing on the way takes it for an error that the ranks could agree on.
struct Unwind {};

}  // namespace

ThreadTeam::ThreadTeam(Post& post, int thread, int threads) : post_(post), threads_(threads) {
  std::iota(threads_.begin(), threads_.end(), 0);
  rank_ = thread;
  size_ = threads;
}

void ThreadTeam::run(const std::function<void(Team&)>& body) {
  try {
    // The root may add to an error that all have agreed on, and an error of one rank alone ends in a
    // time-out.
    if (const auto failure = attempt([&] { body(*this); }); failure && is_root()) end_with(*failure);
  } catch (const Unwind&) {
    return;
  }
}

void ThreadTeam::end_with(const Failure& failure) {
  const std::lock_guard lock(post_.mutex);
  if (!post_.end) post_.end = failure;
}

void ThreadTeam::send(int channel, int to, Bytes bytes) {
  const std::lock_guard lock(post_.mutex);
  post_.waiting[{threads_[to], channel}].push_back({rank_, std::move(bytes)});
}

std::optional<Message> ThreadTeam::receive(int channel) {
  const std::lock_guard lock(post_.mutex);
  const auto queue = post_.waiting.find({threads_[rank_], channel});
  if (queue == post_.waiting.end()) return std::nullopt;
  Message message = std::move(queue->second.front());
  queue->second.pop_front();
  if (queue->second.empty()) post_.waiting.erase(queue);
  return message;
}

void ThreadTeam::sleep(double seconds) {
  if (const std::lock_guard lock(post_.mutex); post_.end) throw Unwind{};
  Team::sleep(seconds);
}

void ThreadTeam::abandon(const std::vector<int>& stalled) {
  const int self = threads_[rank_];
  for (const int rank : stalled) threads_[rank] = -1;
  std::erase(threads_, -1);
  rank_ = static_cast<int>(std::find(threads_.begin(), threads_.end(), self) - threads_.begin());
  size_ = static_cast<int>(threads_.size());
}

void ThreadTeam::leave() { throw Unwind{}; }

void ThreadTeam::abort(const std::string& message) {
  end_with({ExitCode::failed, message});
  throw Unwind{};
}

void run_threads(int threads, const std::function<void(Team&)>& body) {
  if (threads < 1 || threads > 1024) throw Refused("{} threads cannot be used; ask for 1 to 1024", threads);
  ThreadTeam::Post post;
  const auto be_rank = [&](int rank) { ThreadTeam(post, rank, threads).run(body); };
  {
    std::vector<std::jthread> others;
    for (int rank = 1; rank < threads; ++rank) others.emplace_back(be_rank, rank);
    be_rank(0);
  }
  if (post.end) post.end->raise();
}

}  // namespace ringfold::job
