"""The benchmark's tasks, for any binding of Python's.

Each returns a function that does n operations. A binding gives each operation as a call
with its arguments already bound, so that the loops time nothing but the binding itself.
"""

import threading

import numpy

THREADS, SLOTS, TILES, BLOCK = 16, 3, 32, 256


def repeat(operation):
    def run(n):
        for _ in range(n):
            operation()

    return run


def in_order(*operations):
    def run(n):
        for _ in range(n):
            for operation in operations:
                operation()

    return run


class Tasks:
    """A method for each task, named after it, that takes its size and its detail.

    A binding is a subclass. Its first stream is current in the main thread.
    """

    # A task may set these: what precedes each batch, and a C loop other than the rig's.
    arm = c = None

    def __init__(self, rig, streams):
        self.rig, self.streams, self.stream = rig, streams, streams[0]

    def touch(self, stream, offset=0):
        args = self.buffer(self.rig.out + offset, 4), numpy.float32(2), numpy.uint32(0)
        return self.launcher(stream, self.kernel("kernels.ptx", "touch"), 1, 32, args)

    def task_launch(self, *_):
        return repeat(self.touch(self.stream))

    def task_record(self, *_):
        return repeat(self.recorder(self.stream, self.event()))

    def task_query(self, *_):
        event = self.event()
        self.recorder(self.stream, event)()
        self.waiter(event)()
        return self.querier(event, True)

    def task_pending(self, *_):
        event = self.event()
        self.arm = self.recorder(self.stream, event)
        return self.querier(event, False)

    def task_round_trip(self, *_):
        event = self.event()
        launch, record, wait = self.touch(self.stream), self.recorder(self.stream, event), self.waiter(event)

        def run(n):
            for _ in range(n):
                launch()
                record()
                wait()

        return run

    def task_graph(self, kernels, _):
        return repeat(self.graph(kernels))

    def task_replay(self, kernels, _):
        return in_order(self.graph(kernels), self.waiter(self.stream))

    task_hundreds = task_replay

    def task_threads(self, *_):
        start, end = threading.Barrier(THREADS + 1), threading.Barrier(THREADS + 1)
        share, errors = 0, []

        def work(stream, launches):
            self.use(stream)
            while True:
                start.wait()
                try:
                    launches(share)
                except Exception as error:  # noqa: BLE001 - the main thread raises it
                    errors.append(error)
                end.wait()

        for i, stream in enumerate(self.streams):
            threading.Thread(target=work, args=(stream, repeat(self.touch(stream, 256 * i))), daemon=True).start()

        def run(n):
            nonlocal share
            share = n // THREADS
            start.wait()
            end.wait()
            if errors:
                raise errors[0]

        return run

    def task_upload(self, size, _):
        writes, wait = repeat(self.writer(self.rig.out, self.rig.source, size)), self.waiter(self.stream)

        def run(n):
            writes(n)
            wait()

        return run

    def task_download(self, size, _):
        return repeat(self.reader(self.rig.result, self.rig.in_, size))

    def task_pipeline(self, size, nanoseconds):
        rig, kernel = self.rig, self.kernel("kernels.ptx", "stage")
        run, up, down = self.streams[:3]
        events = [(self.event(), self.event(), self.event()) for _ in range(SLOTS)]
        steps = []
        for tile in range(TILES):
            slot = tile % SLOTS
            arrived, filtered, left = events[slot]
            in_, out = self.buffer(rig.in_ + slot * size, size), self.buffer(rig.out + slot * size, size)
            if tile >= SLOTS:
                steps.append(self.follower(up, filtered))
            steps += self.pinned_writer(up, in_, rig.pinned_in + tile * size, size), self.recorder(up, arrived)
            steps.append(self.follower(run, arrived))
            if tile >= SLOTS:
                steps.append(self.follower(run, left))
            steps += self.launcher(run, kernel, 1, 1, (out, in_, numpy.uint64(nanoseconds))), self.recorder(run, filtered)
            steps.append(self.follower(down, filtered))
            steps += self.pinned_reader(down, rig.pinned_out + tile * size, out, size), self.recorder(down, left)
        return in_order(*steps, self.waiter(down))

    def task_job(self, size, pitch):
        rig, word = self.rig, numpy.int64
        args = word(0), self.buffer(rig.out, size), word(size), self.buffer(rig.in_, size), word(size), word(pitch // 4), word(0)
        sharpen = self.launcher(self.stream, self.kernel("sharpen.ptx", "sharpen"), size // 4 // BLOCK, BLOCK, args)
        return in_order(self.writer(rig.in_, rig.source, size), sharpen, self.reader(rig.result, rig.out, size))
