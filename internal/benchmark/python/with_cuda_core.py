"""The peer cuda.core."""

import pathlib
from functools import cache, partial

import cuda.core
from cuda.core import Buffer, Device, LaunchConfig, ObjectCode, launch
from protocol import serve
from tasks import THREADS, Tasks


@cache
def load(path):
    return ObjectCode.from_ptx(pathlib.Path(path).read_bytes())


class CudaCore(Tasks):
    version = cuda.core.__version__

    def __init__(self, rig):
        self.device = Device(0)
        self.device.set_current()
        super().__init__(rig, [self.device.create_stream() for _ in range(THREADS)])

    def use(self, _):
        Device(0).set_current()

    def handle(self, stream):
        return int(stream.handle)

    def kernel(self, path, name):
        return load(path).get_kernel(name)

    def buffer(self, address, size):
        return Buffer.from_handle(address, size)

    def event(self):
        return self.device.create_event()  # untimed

    def launcher(self, stream, kernel, grid, block, args):
        # A buffer goes fastest as its address.
        args = [int(a.handle) if isinstance(a, Buffer) else a for a in args]
        return partial(launch, stream, LaunchConfig(grid=grid, block=block), kernel, *args)

    def recorder(self, stream, event):
        return partial(stream.record, event)

    def follower(self, stream, event):
        return partial(stream.wait, event)

    def waiter(self, stream_or_event):
        return stream_or_event.sync

    def querier(self, event, done):
        def run(n):
            for _ in range(n):
                if event.is_done != done:
                    raise RuntimeError("the event is in the wrong state")

        return run

    def graph(self, kernels):
        builder = self.device.create_graph_builder().begin_building()
        touch = self.touch(builder)
        for _ in range(kernels):
            touch()
        graph = builder.end_building().complete()
        graph.upload(self.stream)
        return partial(graph.launch, self.stream)

    def pinned_writer(self, stream, buffer, host, size):
        return partial(buffer.copy_from, self.buffer(host, size), stream=stream)

    def pinned_reader(self, stream, host, buffer, size):
        return partial(buffer.copy_to, self.buffer(host, size), stream=stream)

    def writer(self, device, host, size):
        return self.pinned_writer(self.stream, self.buffer(device, size), host, size)

    def reader(self, host, device, size):
        copy, wait = self.pinned_reader(self.stream, host, self.buffer(device, size), size), self.stream.sync

        def read():
            copy()
            wait()

        return read

    def task_pool(self, sizes, _):
        allocate, stream = self.device.memory_resource.allocate, self.stream

        def run(n):
            for i in range(n):
                allocate((1 << 20) + i % sizes * 512, stream=stream).close()

        return run


serve(CudaCore)
