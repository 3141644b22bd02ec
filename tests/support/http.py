"""HTTP by hand, for requests that a client library would not send."""

import json


def head(route, *headers, host="localhost"):
    return "\r\n".join([f"{route} HTTP/1.1", f"Host: {host}", "Connection: close", *headers, "", ""]).encode()


def reply_on(connection):
    """The status and the JSON body."""
    with connection.makefile("rb") as stream:
        lines = []
        while line := stream.readline().strip():
            lines.append(line)
        size = next(int(line[15:]) for line in lines if line.startswith(b"Content-Length:"))
        return int(lines[0].split()[1]), json.loads(stream.read(size))
