"""Errors that a client can act on. The message names the cause and the fix."""

from http import HTTPStatus


class ServiceError(Exception):
    status: HTTPStatus


class InvalidInput(ServiceError):
    status = HTTPStatus.UNPROCESSABLE_ENTITY


class NotFound(ServiceError):
    status = HTTPStatus.NOT_FOUND


class Conflict(ServiceError):
    status = HTTPStatus.CONFLICT


class TooLarge(ServiceError):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class UnsupportedMediaType(ServiceError):
    status = HTTPStatus.UNSUPPORTED_MEDIA_TYPE


class QueueFull(ServiceError):
    status = HTTPStatus.TOO_MANY_REQUESTS


class Unavailable(ServiceError):
    status = HTTPStatus.SERVICE_UNAVAILABLE
