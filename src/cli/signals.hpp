#pragma once

namespace ringfold::cli {

/// SIGUSR1, SIGTERM and SIGINT ask the job to stop; only a rank that `speaks` says why it ends.
void install_signal_handlers(bool speaks);

}  // namespace ringfold::cli
