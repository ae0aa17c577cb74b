// What each work-item sees of its launch, and of the other work-items of its group.
// The fourth lane of each vector is for dimension 3, and `beyond` for a dimension far out of range.
typedef struct {
    uint4 global_size, global_offset, global_id, local_size;
    uint4 enqueued_local_size, local_id, num_groups, group_id;
    uint8 beyond;
    uint work_dim, global_linear_id, local_linear_id;
    uint local_barrier, global_barrier, local_atomic, global_atomic;
} Seen;

#define EACH(query) (uint4)(query(0), query(1), query(2), query(3))

#ifdef REQUIRED_X
__attribute__((reqd_work_group_size(REQUIRED_X, REQUIRED_Y, REQUIRED_Z)))
#endif
kernel void survey(global Seen *seen, uint far, local uint *nearby, global uint *shared,
                   global uint *arrivals, global uint *total) {
    // The slot comes from the ids alone, so that the linear id functions are tested, not trusted.
    uint4 id = EACH(get_global_id) - EACH(get_global_offset), size = EACH(get_global_size);
    uint4 place = EACH(get_local_id), extent = EACH(get_local_size);
#ifdef CORNERS
    // In each dimension only the first group and the last two report; the others just count.
    uint4 group = EACH(get_group_id), middle = max(EACH(get_num_groups), 3u) - 3;
    if (any(group > 0 && group <= middle)) {
        if (all(place == 0)) atomic_add(total, extent.x * extent.y * extent.z);
        return;
    }
    size -= middle * EACH(get_enqueued_local_size);
    id -= min(group, middle) * EACH(get_enqueued_local_size);
#endif
    uint4 first = id - place, mirrored = first + extent - 1 - place;
    uint item = (id.z * size.y + id.y) * size.x + id.x;
    uint slot = (place.z * extent.y + place.y) * extent.x + place.x;
    uint leader = (first.z * size.y + first.y) * size.x + first.x;
    global Seen *own = seen + item;

    own->global_size = EACH(get_global_size);
    own->global_offset = EACH(get_global_offset);
    own->global_id = EACH(get_global_id);
    own->local_size = extent;
    own->enqueued_local_size = EACH(get_enqueued_local_size);
    own->local_id = place;
    own->num_groups = EACH(get_num_groups);
    own->group_id = EACH(get_group_id);
    own->beyond = (uint8)(get_global_size(far), get_global_offset(far), get_global_id(far),
                          get_local_size(far), get_enqueued_local_size(far), get_local_id(far),
                          get_num_groups(far), get_group_id(far));
    own->work_dim = get_work_dim();
    own->global_linear_id = get_global_linear_id();
    own->local_linear_id = get_local_linear_id();

    // Each work-item reads what the one opposite in its group wrote.
    local uint count;
    if (slot == 0) count = 0;
    nearby[slot] = item;
    barrier(CLK_LOCAL_MEM_FENCE);
    own->local_barrier = nearby[extent.x * extent.y * extent.z - 1 - slot];

    shared[item] = item;
    barrier(CLK_GLOBAL_MEM_FENCE);
    own->global_barrier = shared[(mirrored.z * size.y + mirrored.y) * size.x + mirrored.x];

    atomic_inc(&count);
    atomic_inc(arrivals + leader);
    atomic_inc(total);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    own->local_atomic = count;
    own->global_atomic = arrivals[leader];
}
