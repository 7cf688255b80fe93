"""A simulated cluster whose programs only note what reaches them over the network."""

from support.sim import Sim, idle


class Ear:
    """A receiver. It notes each message with its time, and a close as None."""

    def __init__(self, sim, connection=None):
        self.sim = sim
        self.connection = connection
        self.heard = []
        self.times = []

    def received(self, message):
        self.heard.append(message)
        self.times.append(self.sim.now())

    def closed(self):
        self.received(None)

    def send(self, *messages):
        for message in messages:
            self.connection.send(message)


class Chat(Sim):
    def __init__(self, **options):
        self.accepted = []
        super().__init__(server=self._listen, **options)
        self.sleep(1)

    async def _listen(self, host, config):
        def accept(connection):
            self.accepted.append(Ear(self, connection))
            return self.accepted[-1]

        await host.network.listen(accept)
        await idle(host, config)

    def dial(self, client="client-1", server="server-1"):
        """The client's end and the server's, which is None if nothing accepted."""
        near, before = Ear(self), len(self.accepted)
        near.connection = self.within(client, lambda host: host.network.connect(near, server))
        self.sleep(0.01)
        return near, self.accepted[before] if len(self.accepted) > before else None
