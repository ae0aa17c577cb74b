// An inclusive prefix sum in three launches: within groups, over the groups' totals, and back.
kernel void scan_groups(global const int *in, global int *out, global int *totals, local int *tile) {
    size_t id = get_local_id(0), size = get_local_size(0);
    tile[id] = in[get_global_id(0)];
    for (size_t reach = 1; reach < size; reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int earlier = id >= reach ? tile[id - reach] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        tile[id] += earlier;
    }
    out[get_global_id(0)] = tile[id];
    if (id == size - 1) totals[get_group_id(0)] = tile[id];
}

kernel void scan_totals(global int *totals, int groups) {
    for (int group = 1; group < groups; group++) totals[group] += totals[group - 1];
}

kernel void add_totals(global int *out, global const int *totals) {
    if (get_group_id(0) > 0) out[get_global_id(0)] += totals[get_group_id(0) - 1];
}
