import os

from swarmfit.server.settings import ServiceSettings
from swarmfit.server.storage import notifications
from swarmfit.server.storage.database import Database
from tests.servers import wait_until


def publish_message(database, message, commit=True):
    with database.open_write_session() as session:
        notifications.publish_notification(session, "task_ended", message)
        if not commit:
            session.rollback()


def test_every_listener_receives_only_committed_notifications(database):
    messages_by_listener = [[], []]

    def poll_listeners():
        """Publish a message, and return whether both listeners have received one. They subscribe asynchronously."""
        publish_message(database, "hello")
        return all(messages_by_listener)

    with (
        notifications.listen_on_channel(database, "task_ended", messages_by_listener[0].append),
        notifications.listen_on_channel(database, "task_ended", messages_by_listener[1].append),
    ):
        wait_until(poll_listeners)

        publish_message(database, "rolled back", commit=False)
        publish_message(database, "committed")
        wait_until(lambda: all("committed" in messages for messages in messages_by_listener))
    assert all(set(messages) == {"hello", "committed"} for messages in messages_by_listener)


def test_publishing_deletes_a_pipe_that_has_no_reader(tmp_path):
    pipe = tmp_path / "swarmfit.db-notices" / "task_ended" / "stale.pipe"
    pipe.parent.mkdir(parents=True)
    os.mkfifo(pipe)
    publish_message(Database(ServiceSettings(data_dir=tmp_path).sqlalchemy_url), "hello")
    assert not pipe.exists()
