// A team of MPI ranks. MPI's default handler ends the job on any error in a call, with MPI's own message.
// There is no way on from such an error, so return codes are looked at only where a shared window is made.
#pragma once

#include <mpi.h>

#include <list>

#include "job/team/team.hpp"

namespace ringfold::mpi {

/// What the process knows, whichever team it is in.
struct Process {
  job::Location location;
  std::vector<std::string> hosts;  ///< Of each rank of MPI_COMM_WORLD. The other ranks know only the root's.
  bool ranks_abandoned = false;    ///< Calls that need every rank would then hang.
  void (*print_error)(const std::string&) = nullptr;
};
Process& process();

/// Starts MPI unless it is running.
void start();
/// The same, but only where there may be other ranks.
void start_if_launched();
bool is_running();
[[noreturn]] void abort_with(ExitCode code);

class MpiTeam final : public job::Team {
 public:
  /// Takes ownership. Without a handle it is this rank alone, which starts MPI only if it needs MPI-IO.
  explicit MpiTeam(MPI_Comm handle = MPI_COMM_NULL) { adopt(handle); }
  ~MpiTeam() override;

  MPI_Comm native() const;
  /// Collective. The ranks that share this one's memory.
  std::unique_ptr<MpiTeam> node();
  /// Collective. Those on this one's host. They are more, where MPI is set to share no memory.
  std::unique_ptr<MpiTeam> host();

  void send(int channel, int to, Bytes bytes) override;
  std::optional<job::Message> receive(int channel) override;
  void flush(int channel, const std::vector<int>& except) override;
  void broadcast_bytes(Bytes& bytes, int from) override;

  std::string name_of(int rank) const override;
  std::string mpi_version() const override;
  job::Location location() const override { return process().location; }
  std::unique_ptr<Team> alone() const override { return std::make_unique<MpiTeam>(); }

  /// Such a job can do its work but cannot leave MPI in order, so run_program aborts it with the right code.
  void abandon(const std::vector<int>& stalled) override;
  [[noreturn]] void leave() override;
  [[noreturn]] void abort(const std::string& message) override;
  void within_timeout(const std::string& activity, const std::function<void()>& step) override;

  /// Each block is made once on every node, which must give the same bytes, and kept once per NUMA domain.
  job::SharedBlocks share(Index count, const job::MakeBlock& make, Index room) override;
  std::unique_ptr<results::CollectiveWriter> open_collective_writer(const results::Target& target) override;
  bool writes_collectively() const override { return true; }

 private:
  struct Transfer {
    int channel = 0;
    int peer = 0;
    Bytes bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };
  void adopt(MPI_Comm handle);
  std::unique_ptr<MpiTeam> part(const std::function<void(MPI_Comm*)>& split);
  void start_receives(int channel);
  void retire_sends();
  void forget_transfers();

  MPI_Comm handle_ = MPI_COMM_NULL;
  std::list<Transfer> outgoing_;
  std::list<Transfer> incoming_;
};

}  // namespace ringfold::mpi
