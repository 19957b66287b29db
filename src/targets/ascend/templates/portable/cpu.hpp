// Runs a C kernel as an AI CPU operator: match, check, run. Written by `opwright gen`.
#ifndef OPWRIGHT_CPU_HPP
#define OPWRIGHT_CPU_HPP

#include <cstring>

#include "context.hpp"
#include "cpu_kernel.h"
#include "exact.hpp"

namespace opwright {

struct CpuOperator {
  enum Flag { kOptional = 1, kVariadic = 2, kMut = 4, kSummed = 8, kCropped = 16 };
  struct Input {
    const char *name;
    int flags;
    int run, other_axes;  // of a broadcast input; else the run is -1
  };
  struct Output {
    const char *name;
    int flags;
    opw_shape_function *shape;
  };
  struct Attr {
    const char *name;
    opw_kind kind;
    bool optional;
  };
  struct Variant {
    std::vector<int> types;  // of the inputs, and then the outputs
    opw_kernel *kernel;
  };

  const char *type;
  bool (*types)(Call &), (*shapes)(Call &);
  std::vector<Input> inputs;
  std::vector<Output> outputs;  // with the `mut` inputs last
  std::vector<Attr> attrs;
  std::vector<Variant> variants;
  opw_context_function *validate;
  std::vector<size_t> parallel;  // the names whose product is sliced
};

class CpuRun {
 public:
  enum Status { kDone = 0, kInvalid = 1, kFailed = 2 };

  CpuRun(const CpuOperator &op, aicpu::CpuKernelContext &node)
      : op_(op), node_(node), call_(op.type) {}

  const std::string &Error() const { return call_.error; }

  Status Run() {
    call_.at_bounds = true;
    if (!ReadInputs() || !ReadOutputs()) return kInvalid;
    for (const CpuOperator::Attr &attr : op_.attrs) call_.attributes.push_back(ReadAttribute(attr));
    if (!op_.types(call_) || !op_.shapes(call_) || !Meets(call_, false, call_.inputs))
      return kInvalid;
    opw_kernel *kernel = FindKernel();
    std::vector<opw_kind> kinds;
    std::vector<bool> variadic;
    for (const CpuOperator::Attr &attr : op_.attrs) kinds.push_back(attr.kind);
    for (const CpuOperator::Input &input : op_.inputs)
      variadic.push_back(input.flags & CpuOperator::kVariadic);
    opw_slice slice(call_, kinds, variadic);
    if (!kernel || !Spread(slice) || (op_.validate && !slice.Succeeded(op_.validate(&slice.ctx))) ||
        !PrepareOutputs(slice))
      return kInvalid;
    const std::vector<Slot> slots = Slots(slice);
    for (const size_t name : op_.parallel)
      slice.ctx.end *= std::max<int64_t>(SizeOf(call_.names[name]), 0);
    return call_.Ok() && slice.Succeeded(kernel(slots.data(), &slice.ctx)) && Finish(slice)
               ? kDone
               : kFailed;
  }

 private:
  // One field of the kernel's argument struct.
  union Slot {
    Slot(int64_t value) : integer(value) {}
    Slot(const void *address) : pointer(address) {}
    int64_t integer;
    const void *pointer;
  };

  static Value Read(const Tensor &tensor, int64_t index) {
    const opw_dtype type = Ours(tensor.type);
    return type <= OPW_F64 ? Value(opw_real_at(type, tensor.data, index))
                           : Value(opw_integer_at(type, tensor.data, index));
  }

  static bool Meets(const Contract &contract, const Tensor &tensor) {
    int64_t count = 1;
    for (const int64_t size : tensor.dims) count *= size;
    const bool ranged = Contract::Checked(contract.low), bounded = Contract::Checked(contract.high);
    const bool summed = contract.total.state == kKnown;
    Value sum = 0, last;
    for (int64_t i = 0; i < count; i++) {
      const Value given = Read(tensor, i);
      const Value value = contract.low.is_real && !given.is_real ? Real(given) : given;
      const bool follows = contract.ascending && !tensor.dims.empty() && i % tensor.dims.back();
      if ((ranged && !(contract.low <= value).integer) ||
          (bounded && !(value < contract.high).integer) || (follows && !(last <= given).integer) ||
          (summed && given.integer < 0))
        return false;
      if (summed) sum = sum + given;
      last = given;
    }
    return !Contract::Checked(contract.total) || (sum == contract.total).integer;
  }

  bool Meets(const Call &matched, bool outputs, const std::vector<Operand> &operands) {
    for (const Contract &contract : matched.contracts) {
      if (contract.of_output == outputs && contract.item < operands[contract.operand].size() &&
          !Meets(contract, operands[contract.operand][contract.item]))
        return call_.Fail(std::string("requires ") + contract.rule);
    }
    return true;
  }

  static int64_t SizeOf(const Name &name) {
    return (name.kind == Name::kRun ? Product(name) : name.value).integer;
  }

  // To a kernel, null means absent, and not empty.
  static void *DataOf(aicpu::Tensor *tensor) {
    alignas(64) static char nothing[64];
    return tensor->GetData() ? tensor->GetData() : nothing;
  }

  // -1 if the shape is not one that memory can hold.
  static int64_t Bytes(const opw_tensor &tensor) {
    int64_t bytes = opw_elements(&tensor);
    return bytes < 0 || __builtin_mul_overflow(bytes, opw_dtype_size(tensor.dtype), &bytes) ? -1
                                                                                            : bytes;
  }

  bool Holds(aicpu::Tensor *tensor, const opw_tensor &view, const char *what) {
    const int64_t bytes = Bytes(view);
    if (bytes >= 0 && tensor->GetDataSize() >= static_cast<uint64_t>(bytes) &&
        (!bytes || tensor->GetData()))
      return true;
    return call_.Fail(std::string(what) + " has less memory than its shape needs");
  }

  // How many of a node's tensors each operand has. A graph notes that of a variadic operand in an
  // attribute; without it they share equally.
  template <class Operands>
  bool Divide(const Operands &operands, int64_t total, const std::string &side,
              std::vector<int> &counts) {
    int64_t spare = total, optional = 0, uncounted = 0;
    for (const auto &operand : operands) {
      const bool variadic = operand.flags & CpuOperator::kVariadic;
      aicpu::AttrValue *noted =
          variadic ? node_.GetAttr("__dynamic_" + side + "_" + operand.name + "_cnt") : nullptr;
      counts.push_back(noted ? static_cast<int>(noted->GetInt()) : variadic ? -1 : 1);
      spare -= std::max(counts.back(), 0);
      uncounted += counts.back() < 0;
      optional += (operand.flags & CpuOperator::kOptional) != 0;
    }
    // Without placeholders, the tensors say which inputs are absent only if all that may be are.
    const bool dropped = spare < 0 && spare >= -optional;
    if (dropped && spare != -optional)
      return call_.Fail(
          "the node does not say which optional inputs are absent; use a CANN that follows "
          "opInfo.optionalInputPlaceholder, or give all of them or none");
    if (dropped) spare = 0;
    for (size_t i = 0; i < counts.size(); i++) {
      if (counts[i] < 0) counts[i] = static_cast<int>(spare / uncounted);
      if (dropped && operands[i].flags & CpuOperator::kOptional) counts[i] = 0;
    }
    return (spare >= 0 && (uncounted ? spare % uncounted : spare) == 0) ||
           call_.Fail(std::to_string(total) + " " + side + "s do not fit");
  }

  bool ReadInputs() {
    std::vector<int> counts;
    if (!Divide(op_.inputs, node_.GetInputsSize(), "input", counts)) return false;
    call_.inputs.resize(counts.size());
    for (uint32_t i = 0, position = 0; i < counts.size(); i++) {
      for (int item = 0; item < counts[i]; item++) {
        aicpu::Tensor *given = node_.Input(position++);
        const bool absent = !given || !given->GetTensorShape() ||
                            static_cast<int>(given->GetDataType()) == unknown_type;
        // A placeholder has no axes and no memory. An empty tensor has no elements.
        if (op_.inputs[i].flags & CpuOperator::kOptional &&
            (absent || (!given->GetData() && given->NumElements())))
          continue;
        if (absent) return call_.Fail("an input is missing");
        const Tensor tensor{given->GetDataType(), given->GetTensorShape()->GetDimSizes(),
                            DataOf(given)};
        if (!Holds(given, View(tensor.type, tensor.dims, tensor.data), "an input")) return false;
        call_.inputs[i].push_back(tensor);
      }
    }
    return true;
  }

  bool ReadOutputs() {
    for (uint32_t i = 0; i < node_.GetOutputsSize(); i++) {
      if (!node_.Output(i) || !node_.Output(i)->GetTensorShape())
        return call_.Fail("an output is missing");
    }
    return Divide(op_.outputs, node_.GetOutputsSize(), "output", call_.output_counts);
  }

  Attribute ReadAttribute(const CpuOperator::Attr &attr) {
    aicpu::AttrValue *value = node_.GetAttr(attr.name);
    aicpu::AttrValue *exact = node_.GetAttr(ExactName(attr.name));
    const std::string digits = exact ? exact->GetString() : "";
    switch (value ? attr.kind : OPW_NONE) {
      case OPW_INT: return Attribute(value->GetInt());
      case OPW_FLOAT: return Whole<Attribute>(value->GetFloat(), digits);
      case OPW_FLAG: return Attribute(value->GetBool());
      case OPW_STRING: return Attribute(value->GetString());
      case OPW_INTS: return Attribute(value->GetListInt());
      case OPW_FLOATS: return Whole<Attribute>(value->GetListFloat(), digits);
      case OPW_DTYPE: return Attribute(static_cast<int>(value->GetDataType()));
      default: return Attribute();
    }
  }

  opw_kernel *FindKernel() {
    for (const CpuOperator::Variant &variant : op_.variants) {
      auto type = variant.types.begin();
      bool fits = true;
      for (const Operand &input : call_.inputs)
        fits &= input.empty() ? (++type, true) : input[0].type == *type++;
      if (fits && std::equal(type, variant.types.end(), call_.output_types.begin()))
        return variant.kernel;
    }
    call_.Fail("no kernel takes these types");
    return nullptr;
  }

  void *Temporary(opw_slice &slice, int64_t bytes) {
    void *memory = bytes < 0 ? nullptr : slice.Scratch(static_cast<size_t>(bytes));
    if (!memory) call_.Fail("out of memory");
    return memory;
  }

  // A kernel gets each broadcast input with the whole of its run.
  bool Spread(opw_slice &slice) {
    opw_value *value = slice.inputs.data();
    for (size_t i = 0; i < op_.inputs.size(); i++) {
      const CpuOperator::Input &input = op_.inputs[i];
      first_inputs_.push_back(value);
      value += call_.inputs[i].empty() && !(input.flags & CpuOperator::kVariadic);
      for (const Tensor &tensor : call_.inputs[i]) {
        opw_tensor &view = value++->tensor;
        if (input.run < 0) continue;
        shapes_.emplace_back();
        Dims &whole = shapes_.back();
        for (const Value &size : call_.names[static_cast<size_t>(input.run)].items)
          whole.push_back(size.integer);
        whole.insert(whole.end(), tensor.dims.end() - input.other_axes, tensor.dims.end());
        if (whole == tensor.dims) continue;
        Dims strides(whole.size(), 0);
        int64_t step = 1;
        for (size_t back = 1; back <= tensor.dims.size();
             step *= tensor.dims[tensor.dims.size() - back++]) {
          if (tensor.dims[tensor.dims.size() - back] != 1) strides[whole.size() - back] = step;
        }
        opw_tensor repeated = view = View(tensor.type, whole, tensor.data);
        repeated.strides = strides.data();
        if (whole.size() > OPW_MAX_RANK || !(view.data = Temporary(slice, Bytes(view))))
          return call_.Fail("an input is too large to broadcast");
        opw_tensor_copy(&view, &repeated);
      }
    }
    return true;
  }

  bool PrepareOutput(opw_slice &slice, size_t output, const Dims &shape, aicpu::Tensor *given) {
    shapes_.push_back(shape);
    opw_tensor view = View(call_.output_types[output], shapes_.back(),
                           call_.output_exists[output] ? DataOf(given) : nullptr);
    const int flags = op_.outputs[output].flags;
    if (view.data && given->GetDataType() != call_.output_types[output])
      return call_.Fail("an output has another type than the rules give");
    if (view.rank > OPW_MAX_RANK || !Holds(given, view, "an output"))
      return call_.Fail("an output has too many axes");
    if (view.data && flags & CpuOperator::kSummed) {
      const int64_t bytes =
          opw_elements(&view) * static_cast<int64_t>(opw_accumulator_size(view.dtype));
      if ((view.data = Temporary(slice, bytes))) memset(view.data, 0, static_cast<size_t>(bytes));
    } else if (view.data && flags & CpuOperator::kCropped) {
      view.data = Temporary(slice, Bytes(view));
    }
    views_.push_back(view);
    return call_.Ok();
  }

  bool PrepareOutputs(opw_slice &slice) {
    size_t mut = 0;
    for (size_t i = 0; i < op_.outputs.size(); i++) {
      if (op_.outputs[i].shape && !slice.Shape(i, op_.outputs[i].shape)) return false;
      const std::vector<Dims> &shapes = call_.output_shapes[i];
      if (shapes.size() != static_cast<size_t>(call_.output_counts[i]))
        return call_.Fail("the node has another number of outputs than the rules give");
      for (const Dims &shape : shapes) {
        if (!PrepareOutput(slice, i, shape, node_.Output(static_cast<uint32_t>(views_.size()))))
          return false;
      }
      if (!(op_.outputs[i].flags & CpuOperator::kMut)) {
        slice.ctx.output_count = static_cast<int>(views_.size());
        continue;
      }
      while (!(op_.inputs[mut].flags & CpuOperator::kMut)) mut++;
      opw_tensor &input = first_inputs_[mut++]->tensor;  // the kernel works on the output
      if (views_.back().data)
        input.data = memmove(views_.back().data, input.data, static_cast<size_t>(Bytes(input)));
    }
    slice.ctx.outputs = views_.data();
    return true;
  }

  template <class Item, class Get>
  const void *Array(opw_slice &slice, size_t count, Get get) {
    Item *items = static_cast<Item *>(Temporary(slice, static_cast<int64_t>(count * sizeof(Item))));
    for (size_t i = 0; items && i < count; i++) items[i] = get(i);
    return items;
  }

  void AddNameSlots(opw_slice &slice, size_t index, std::vector<Slot> &slots) {
    const Name &name = call_.names[index];
    if (name.kind == Name::kAttribute) {
      const opw_value value = slice.Attribute(index);
      slots.emplace_back(value.integer);  // or the float, or the address, that shares its bytes
      if (op_.attrs[index].kind == OPW_INTS || op_.attrs[index].kind == OPW_FLOATS)
        slots.emplace_back(value.list.count);
      if (op_.attrs[index].optional) slots.emplace_back(int64_t{value.kind != OPW_NONE});
      return;
    }
    if (name.kind != Name::kItems) slots.emplace_back(SizeOf(name));
    if (name.kind == Name::kChosen)
      slots.insert(slots.end(), {name.bound.integer, &slice.chosen[index]});
    if (name.kind != Name::kRun && name.kind != Name::kItems) return;
    slots.emplace_back(
        Array<int64_t>(slice, name.items.size(), [&](size_t i) { return name.items[i].integer; }));
    slots.emplace_back(static_cast<int64_t>(name.items.size()));
  }

  std::vector<Slot> Slots(opw_slice &slice) {
    std::vector<Slot> slots;
    for (size_t i = 0; i < op_.inputs.size(); i++) {
      const auto data = [&](size_t item) { return first_inputs_[i][item].tensor.data; };
      slots.emplace_back(op_.inputs[i].flags & CpuOperator::kVariadic
                             ? Array<void *>(slice, call_.inputs[i].size(), data)
                             : data(0));
    }
    for (size_t i = 0, first = 0;
         i < op_.outputs.size() && !(op_.outputs[i].flags & CpuOperator::kMut);
         first += call_.output_shapes[i++].size()) {
      const auto data = [&](size_t item) { return views_[first + item].data; };
      slots.emplace_back(op_.outputs[i].flags & CpuOperator::kVariadic
                             ? Array<void *>(slice, call_.output_shapes[i].size(), data)
                             : data(0));
    }
    for (size_t i = 0; i < call_.names.size(); i++) AddNameSlots(slice, i, slots);
    return slots;
  }

  // Rounds the sums, crops to the sizes that the kernel chose, tells the node its shapes, and
  // checks the outputs' values.
  bool Finish(const opw_slice &slice) {
    Call done = call_;
    for (size_t i = 0; i < call_.names.size(); i++) {
      if (call_.names[i].kind == Name::kChosen) done.chosen.push_back(slice.chosen[i]);
    }
    if (!done.chosen.empty() && !op_.shapes(done))
      return call_.Fail("the kernel chose a size outside its bounds");
    uint32_t position = 0;
    std::vector<Operand> results(op_.outputs.size());
    for (size_t i = 0; i < op_.outputs.size(); i++) {
      const int flags = op_.outputs[i].flags;
      for (const Dims &shape : (flags & CpuOperator::kCropped ? done : call_).output_shapes[i]) {
        const opw_tensor &room = views_[position];
        aicpu::Tensor *given = node_.Output(position++);
        const opw_tensor result = View(call_.output_types[i], shape, DataOf(given));
        for (int axis = 0; axis < room.rank; axis++) {
          if (result.shape[axis] > room.shape[axis])
            return call_.Fail("an output is larger than it is at the bounds");
        }
        if (room.data && flags & CpuOperator::kSummed) opw_round_sum(&result, room.data);
        if (room.data && flags & CpuOperator::kCropped) opw_tensor_copy(&result, &room);
        given->GetTensorShape()->SetDimSizes(shape);
        if (room.data) results[i].push_back(Tensor{call_.output_types[i], shape, result.data});
      }
    }
    return Meets(done, true, results);
  }

  const CpuOperator &op_;
  aicpu::CpuKernelContext &node_;
  Call call_;
  std::vector<opw_value *> first_inputs_;  // each operand's, among the context's
  std::vector<opw_tensor> views_;          // what the kernel writes to
  std::deque<Dims> shapes_;
};

}  // namespace opwright

#endif
