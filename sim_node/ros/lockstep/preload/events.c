// QoS events, from the table's matches and in simulated time.
#include "endpoints.h"

typedef struct {
  endpoint *of;
  event_kind kind;  // EVENT_KINDS for one that never happens
} event;

// By rcl's numbers, which unlike rmw's are the same in every distribution. 1 is liveliness for both.
static const event_kind OF_PUBLISHER[] = {DEADLINE_MISSED, EVENT_KINDS, INCOMPATIBLE_QOS, EVENT_KINDS, MATCHED};
static const event_kind OF_SUBSCRIPTION[] = {DEADLINE_MISSED, EVENT_KINDS, INCOMPATIBLE_QOS,
                                             EVENT_KINDS,     EVENT_KINDS, MATCHED};
enum { LIVELINESS = 1 };

static int note_event(int error, void *rcl_event, const rmw_handle *of, event_kind kind, bool is_liveliness) {
  ENTER_IF(!error);
  if (!is_held) return error;
  event *made = malloc(sizeof *made);
  *made = (event){recall(of->data), kind};
  remember(ROS_FUNCTION(void *, rcl_event_get_rmw_handle, void *)(rcl_event), made);
  if (is_liveliness) lapse(own_process, "waits for liveliness events, which lockstep does not give");
  return RMW_OK;
}

EXPORT int rcl_publisher_event_init(void *made, const void *publisher, unsigned number) {
  int error = ROS(rcl_publisher_event_init)(made, publisher, number);
  const rmw_handle *of = ROS_FUNCTION(rmw_handle *, rcl_publisher_get_rmw_handle, const void *)(publisher);
  return note_event(error, made, of, number < COUNT(OF_PUBLISHER) ? OF_PUBLISHER[number] : EVENT_KINDS,
                    number == LIVELINESS);
}

EXPORT int rcl_subscription_event_init(void *made, const void *subscription, unsigned number) {
  int error = ROS(rcl_subscription_event_init)(made, subscription, number);
  const rmw_handle *of = ROS_FUNCTION(rmw_handle *, rcl_subscription_get_rmw_handle, const void *)(subscription);
  return note_event(error, made, of, number < COUNT(OF_SUBSCRIPTION) ? OF_SUBSCRIPTION[number] : EVENT_KINDS,
                    number == LIVELINESS);
}

EXPORT int rmw_event_fini(rmw_handle *handle) {
  ENTER;
  if (is_held) free(forget(handle));
  return ROS(rmw_event_fini)(handle);
}

bool event_is_ready(const rmw_handle *handle, const void *wait_set, nanos *due) {
  event *own = recall(handle);
  if (!own || own->kind == EVENT_KINDS) return false;
  endpoint *of = own->of;
  if (wait_set && !of->base.wait_set) of->base.wait_set = wait_set;
  nanos period = limit_of(of->qos.deadline);
  if (own->kind == DEADLINE_MISSED && period != NEVER) {
    // A message that comes at the very deadline is in time.
    for (; of->active_at < table->status.now - period; of->active_at += period) of->events[DEADLINE_MISSED]++;
    *due = earliest(*due, earliest(of->active_at, table->status.now) + period + 1);
  }
  return of->events[own->kind] != of->reported[own->kind] ||
         (own->kind == MATCHED && of->matches != of->reported_matches);
}

EXPORT int rmw_take_event(const rmw_handle *handle, void *status, bool *is_taken) {
  ENTER;
  if (!is_held) return ROS(rmw_take_event)(handle, status, is_taken);
  event *own = recall(handle);
  if (!(*is_taken = own && own->kind != EVENT_KINDS)) return RMW_OK;
  endpoint *of = own->of;
  int total = of->events[own->kind], change = total - of->reported[own->kind];
  of->reported[own->kind] = total;
  if (own->kind == MATCHED) {
    typedef struct {
      size_t total, change, now;
      int now_change;
    } matched_status;
    *(matched_status *)status = (matched_status){total, change, of->matches, of->matches - of->reported_matches};
    of->reported_matches = of->matches;
  } else {
    int counts[] = {total, change, of->incompatible_policy};
    memcpy(status, counts, sizeof(int) * (own->kind == INCOMPATIBLE_QOS ? 3 : 2));
  }
  return RMW_OK;
}

// The middleware would call it in real time.
EXPORT int rmw_event_set_callback(rmw_handle *handle, rmw_listener listener, const void *data) {
  ENTER;
  if (!is_held) return ROS(rmw_event_set_callback)(handle, listener, data);
  event *own = recall(handle);
  if (listener && own && (own->kind == DEADLINE_MISSED || own->kind == MATCHED))
    lapse(own_process, "waits for QoS events in an events executor, to which lockstep does not give them");
  return RMW_OK;
}
