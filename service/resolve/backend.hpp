#pragma once

#include "service/pool/fork_server_monitor.hpp"
#include "service/resolve/handle_reader.hpp"
#include "service/resolve/resolver.hpp"

namespace kiln {

/// Builds the parts behind the routes, each after those that it uses. It has no logic of its own.
struct Backend {
  /// `shared` is null outside a fleet. All but the settings must outlive this.
  /// Call `toolkits.start()` before the first request.
  Backend(const WorkerSettings& settings, Store& store, SharedTier* shared, WorkingSets& sets,
          Activity& activity)
      : tiers{store, shared},
        toolkits{settings},
        offer{toolkits, settings},
        scheduler{settings, toolkits, tiers, activity},
        reply_products{store},
        replayer{settings.count, sets, tiers, writer, scheduler, activity},
        resolver{offer, tiers, writer, scheduler, sets, replayer, reply_products, activity} {}

  Tiers tiers;
  Toolkits toolkits;
  ToolkitOffer offer;
  ForkServerMonitor monitor{toolkits};
  Scheduler scheduler;
  ReplyProducts reply_products;
  StoreWriter writer{tiers};
  Replayer replayer;
  Resolver resolver;
  HandleReader handles{tiers, reply_products};
};

}  // namespace kiln
