# How each frozen package is generated, and which calls are recorded with it. See freeze.py.
#
# generate  The arguments of `toolcast generate`.
# options   The options of `toolset()`. The values of `files` are text.
# reply     The body that the API answers with. If given, each call's output is recorded too.
#           `reply_headers` come with it.
# instance  For methods: the arguments of the class.
# calls     A `tool`, and either a `call` that it encodes or `arguments` that must fail.
#           `context` is the context of that one call.

codec:
  generate: [tests/formats/sources/codec.yaml]
  calls:
    - {tool: edit_note, call: {path: {id: 7}}}
    - tool: edit_note
      call:
        path: {id: 7}
        query: {since: today}
        body: {id: n7, owner: null, 'say "hi"': hello, quote: '"', marks: [2, 1], stars: 5}
    - {tool: edit_note, call: {path: {id: 7}, body: {owner: me, quote: '\'}}}
    - {tool: edit_note, arguments: {id_path: 7, marks: [1, 1]}}
    - {tool: edit_note, arguments: {id_path: 7, owner: me, set_null: [owner]}}
    - tool: send_containers
      call:
        body:
          labels: {a: b, é: ü}
          free: {deep: [1, null]}
          anything: [true, 1.5]
          point: [x, 0.5]
          row: [r, true, 1, 2]
          open: {name: n, colour: null, shiny: true}
    - {tool: send_containers, call: {body: {labels: {}, anything: text, point: [x]}}}
    - {tool: send_containers, arguments: {free: "[1]"}}
    - {tool: send_unions, call: {body: {text_or_object: "{}", pet: {kind: cat, lives: 9}, size: 10}}}
    - tool: send_unions
      call:
        body:
          text_or_object: {a: 1}
          pet: {kind: dog, tricks: {sit: true}}
          tree: {name: root, children: [{name: leaf}]}
    - {tool: send_unions, arguments: {size: 11}}
    - {tool: replace_rows, call: {body: [1, 12345678901234567890]}}
    - {tool: replace_rows, call: {}}

wire:
  generate: [tests/formats/sources/wire.yaml]
  options:
    server_variables: {region: us}
    files: {report: Quarterly figures}
    credentials:
      HeaderKey: header-secret
      QueryKey: query-secret
      CookieKey: cookie-secret
      Basic: "user:password"
      Bearer: bearer-secret
      OAuth: oauth-secret
      OpenId: openid-secret
  calls:
    - tool: path_styles
      call:
        path: {simple: [a, b/c], exploded: {x: 1, y: 2}, label: [a, b], matrix: [a, b], rest: d/e f}
    - tool: query_styles
      call:
        query:
          form: [a, b]
          joined: [a, b]
          spaces: [a, b]
          pipes: [a, b]
          deep: {x: 1, y: 2}
          reserved: "a/b:c"
          filter: {x: 1}
          flag: false
          text: é&=
    - {tool: whole_query, call: {query: {terms: {x: 1, y: 2}}}}
    - tool: header_styles
      call:
        header: {X-List: [a, b], X-Pair: {x: 1, y: 2}}
        cookie: {theme: dark, place: {x: 1, y: 2}}
    - {tool: json_body, call: {body: {x: 1}}}
    - {tool: json_body, call: {}}
    - {tool: lines_body, call: {body: [{x: 1}, {y: 2}]}}
    - {tool: form_body, call: {body: {name: é&, tags: [a, b], deep: {x: 1}, nested: {y: 2}}}}
    - tool: multipart_body
      call:
        body:
          title: Figures
          place: {x: 1}
          picture: {filename: dot.png, base64: AP8=}
          extras: [{filename: a.txt, text: hello}, {handle: report}]
    - {tool: text_body, call: {body: "línea 1\nlínea 2"}}
    - {tool: file_body, call: {body: {handle: report}}}
    - {tool: with_keys, call: {}}
    - {tool: with_basic, call: {}}
    - {tool: with_alternatives, call: {}}
    - {tool: with_oauth, call: {}}
    - {tool: with_openid, call: {}}

shaped:
  generate:
    - tests/formats/sources/shaped.yaml
    - --hide=tenant
    - --hide=region
    - --hide=x-user
    - --hide=buyer
    - --drop=debug
    - --drop=discount
    - --multi-segment=name
    - --rename=make_report=report
    - --prefix=shop_
    - --profile=portable
  options: {context: {tenant: t1, region: north, x-user: 42, buyer: b1}}
  calls:
    - {tool: shop_create_order, call: {body: {item: pen, count: 2, gift_wrap: 1}}}
    - {tool: shop_create_order, call: {body: {item: pen}}, context: {tenant: t2, region: null}}
    - {tool: shop_create_order, arguments: {item: pen, count: 0}}
    - {tool: shop_create_order, arguments: {item: pen, tenant: other}}
    - {tool: shop_create_order, arguments: {item: pen, debug: true}}
    - tool: shop_create_order
      arguments: {item: pen, additional_properties: [{key: buyer, value: 1}]}
    - tool: shop_create_order
      arguments: {item: pen, additional_properties: [{key: discount, value: 100}]}
    - tool: report
      call: {path: {name: sales/may}, query: {columns: [a, b]}, body: {groups: [c, d]}}

signatures:
  generate: [tests.formats.sources.functions, --hide=tenant, --drop=debug]
  options: {context: {user: u1, tenant: 00000000-0000-4000-8000-000000000001}}
  calls:
    - tool: scalars
      call:
        raw: é
        price: "0.10"
        key: 00000000-0000-4000-8000-000000000002
        day: "2030-01-02"
        at: "03:04:05"
        wait: PT90S
    - tool: choices
      call:
        size: m
        colour: blue
        access: 3
        pets: [{kind: cat, petName: tabby}, {kind: dog, trick: sit}]
        either: "1"
    - {tool: containers, call: {ids: [1, 2], pair: [a, 0.5], by_id: {"7": red}, free: {a: [null]}}}
    - tool: classes
      call:
        tree: {name: root, children: [{name: leaf, children: []}]}
        span: [week, 7]
        address: {city: Lyon}
        box: {content: "2030-01-02"}
        user: 5
        words: [a]
    - {tool: defaults, call: {}}
    - {tool: defaults, call: {count: 1, due: null, note: n, tags: []}}
    - {tool: defaults, arguments: {count: 0}}
    - {tool: positions, call: {first: 1, model_config: m}}
    - {tool: supplied, call: {text: hi}}
    - {tool: supplied, call: {text: hi}, context: {user: u2, locale: fr}}
    - {tool: supplied, arguments: {text: hi, debug: true}}
    - {tool: awaited, call: {day: "2030-01-02"}}
    - {tool: decorated, call: {day: "2030-01-02"}}
    - {tool: refusing, arguments: {reason: Not today.}}

methods:
  generate: ["tests.formats.sources.functions:Counter"]
  instance: {start: 10}
  calls:
    - {tool: add, call: {amount: 3}}
    - {tool: subtract, call: {amount: 3}}
    - {tool: double, call: {amount: 3}}
    - {tool: label, call: {suffix: s}}

withheld:
  generate:
    - tests/formats/sources/orders.yaml
    - --pin=channel="agent"
    - --pin=shipping.country="NO"
    - --hide=lines.warehouse
    - --drop=billing.street
    - --drop=coupon
    - --fields=list_orders=id,shipping.city
    - --result-types
  options: {context: {lines.warehouse: north}}
  reply: [{id: 7, note: Fragile, shipping: {city: Oslo, street: Main}}]
  calls:
    - {tool: list_orders, call: {query: {cursor: c}}}
    - {tool: list_orders, arguments: {channel: web}}
    - tool: create_order
      call: {body: {lines: [{sku: a}, {sku: b}], shipping: {city: Oslo}, billing: {country: SE}}}
    - tool: create_order
      call: {body: {lines: [{sku: a}], shipping: {}}}
      context: {lines.warehouse: south}
    - {tool: create_order, arguments: {lines: [{sku: a, warehouse: west}]}}
    - {tool: create_order, arguments: {lines: [], billing: {street: Main}}}
    - {tool: act, call: {body: {type: Resize, size: 9}}}
    - {tool: act, arguments: {body: {type: Resize}}}
    - {tool: set_limits, call: {body: {low: 1, x_hi: 2}}}
    - {tool: set_limits, arguments: {additional_properties: '{"x_hi": "two"}'}}
    - {tool: search, call: {query: {terms: {tags: [a, b]}}}}
    - {tool: send_anything, call: {body: plain words}}
    - {tool: send_anything, call: {body: {a: 1}}}

folded:
  generate: [tests/formats/sources/orders.yaml, --include=create_order, --budget=130, --drop=coupon]
  calls:
    - tool: create_order
      call: {body: {lines: [{sku: a, count: 2}], note: n, shipping: {city: Oslo}}}
    - {tool: create_order, arguments: {more_fields: '{"coupon": "c"}'}}

grid:
  generate: [tests/formats/sources/grid.yaml]
  calls:
    - {tool: get_grid, call: {query: {rows: [[1, 2], [3]]}}}

shaped_functions:
  generate: [tests.formats.sources.shaped_functions, '--pin=day="2030-01-02"', --hide=parcel.depot]
  options: {context: {user: u1, parcel.depot: east}}
  calls:
    - {tool: ship, call: {parcel: {weight: 2}}}
    - {tool: ship, arguments: {parcel: {weight: 2}, user: u2}}
    - {tool: quote, call: {weight: 2}}
    - {tool: quote, arguments: {weight: 2, rate: 0}}

replies:
  generate: [tests/formats/sources/jobs.yaml, --compact]
  reply: {id: 7, state: running}
  reply_headers: {ETag: '"v1"'}
  calls:
    - {tool: list_jobs, call: {}}
    - {tool: start_job, call: {body: {priority: 2, queue: night}}}
    - {tool: start_job, arguments: {priority: 3}}
