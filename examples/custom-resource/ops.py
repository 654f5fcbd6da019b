"""Adds a resource type that Notation lacks: a parameter in AWS Systems Manager."""

from typing import Any

from notation_core.api import (
    Context,
    Extension,
    Fields,
    ResourceExistsError,
    ResourceNotFoundError,
    computed,
    define_infra,
    define_resource,
    derived,
    param,
)


def ssm(context: Context) -> Any:
    return context.session("aws").client("ssm")


def create(params: Fields, context: Context) -> None:
    client = ssm(context)
    try:
        client.put_parameter(Name=params["name"], Value=params["value"], Type="String")
    except client.exceptions.ParameterAlreadyExists as error:
        raise ResourceExistsError(f"{params['name']} already exists") from error


def read(key: Fields, context: Context) -> Fields:
    client = ssm(context)
    try:
        found = client.get_parameter(Name=key["name"])["Parameter"]
    except client.exceptions.ParameterNotFound as error:
        raise ResourceNotFoundError(key["name"]) from error
    return {"value": found["Value"], "arn": found["ARN"], "version": found["Version"]}


def update(key: Fields, patch: Fields, params: Fields, state: Fields, context: Context) -> None:
    ssm(context).put_parameter(
        Name=key["name"], Value=patch["value"], Type="String", Overwrite=True
    )


def delete(key: Fields, state: Fields, context: Context) -> None:
    # Unlike delete_parameter, this succeeds when the parameter is already gone.
    ssm(context).delete_parameters(Names=[key["name"]])


Parameter = define_resource(
    "example/ssm/Parameter",
    schema={
        "name": derived(str, primary_key=True),
        "value": param(str, description="What other services will read."),
        "arn": computed(str),
        "version": computed(int, changes_on_update=True),
    },
    derive_params=lambda given: {"name": given.cloud_name(200)},
    create=create,
    read=read,
    update=update,
    delete=delete,
)

extension = Extension(infra=[define_infra("example/parameter", resource=Parameter)])
