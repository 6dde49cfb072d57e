"""The sockets and the gRPC service in front of the supervisor."""
