"""A repair to moto's route tables: a route to an instance that has gone is a black hole."""

import re

from moto.ec2.responses import route_tables

route_tables.DESCRIBE_ROUTE_TABLES_RESPONSE = re.sub(
    r"{% if route\.instance %}",
    """{% if route.instance and route.instance.state == "terminated" %}
    <origin>CreateRoute</origin><state>blackhole</state>
    {% elif route.instance %}""",
    route_tables.DESCRIBE_ROUTE_TABLES_RESPONSE,
)
