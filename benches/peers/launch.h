// What the benchmark tells a peer's kernel. It matches `Launch` in benches/suite/harness/peers.rs.
//
// A CPU kernel is `peer_NAME(launch, buffer...)`, and runs `begin..end` of the grid's slowest axis.
// A GPU kernel is `peer_NAME(launch, buffers)`, and queues the whole grid. A GPU peer also has:
//
//   void *peer_allocate(size_t size);
//   void peer_free(void *buffer);
//   void peer_write(void *buffer, const void *from, size_t size);  // may read `from` until the
//   next sync void peer_read(void *buffer, void *to, size_t size); bool peer_sync(void);  // waits,
//   and says whether everything has worked
struct Launch {
    int begin, end;
    int width, height, depth;
    int block;
    unsigned int bytes[4];
    float values[4];
};
